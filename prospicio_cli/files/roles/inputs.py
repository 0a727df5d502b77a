"""The files that a command reads, opened, and the check that every named column is in one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prospicio_cli.errors import InputError
from prospicio_cli.files.roles.hubs.columns import is_hub
from prospicio_cli.files.roles.hubs.defaults import with_hub_defaults
from prospicio_cli.files.roles.hubs.finding import HubFile, find_hub_files, member_column
from prospicio_cli.files.roles.hubs.source import HubSource
from prospicio_cli.files.roles.member_files import member_in_fit, paths_by_member, split_argument
from prospicio_cli.files.roles.roles import ROLES, WEIGHT_ROLES, Roles, named_for, require_column
from prospicio_cli.files.tables.names import find_column, find_name
from prospicio_cli.files.tables.opening import chain_sources, open_source
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import converted
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.base.responses import RESPONSES

BY_VARIABLE = "variable"


class Inputs:
    reads_kept = False  # Whether the columns that `oof` kept are read, even without a role.
    has_targets = True  # If not, a column that is named as a target may hold predictions.

    def __init__(
        self,
        reading: InputOptions,
        journal: Journal,
        *,
        fitted_members: Sequence[str] = (),
        output_types: Sequence[str] = (),
        held: Mapping[str, Source] | None = None,
    ) -> None:
        """fitted_members: those of a fit that the files are for.
        output_types: which rows of a forecast hub's files to read, unless `--where` says.
        held: tables that are no files, by the names that stand for them in place of paths.
        """
        if not reading.paths:
            raise InputError("No prediction file is named.", fix="Give one or more.")
        self.reading, self.journal, self._held = reading, journal, held
        self.missing_asked = reading.missing
        self.is_one_table = len(reading.paths) == 1 and not split_argument(reading.paths[0])[0]
        self._opened: dict[str, Source] = {}
        self.hub = self._open_hub(output_types)
        if self.hub or held:
            by_name = {reading.paths[0]: self.hub or self._open_once(reading.paths[0])}
        else:
            by_name = self._open_members(fitted_members)
        self.names, self.predictions = list(by_name), list(by_name.values())
        self.sources = self.predictions.copy()
        self.truth = None if reading.truth is None else self.open(reading.truth)
        self.folds = None if reading.folds is None else self.open(reading.folds)
        self.covariates = None if reading.covariates is None else self.open(reading.covariates)
        self.reading = self._with_recorded_columns()
        if self.hub:
            self.reading = with_hub_defaults(self.reading, self.hub, self.truth)
        self._require_named_columns()

    def _open_once(self, path: str) -> Source:
        """A pipe cannot be opened again."""
        if path not in self._opened:
            spelling = self.reading.spelling
            self._opened[path] = self._held[path] if self._held else open_source(path, spelling)
        return self._opened[path]

    def _open_hub(self, output_types: Sequence[str]) -> HubSource | None:
        reading = self.reading
        if self._held:
            table = self._open_once(reading.paths[0])
            has_members = member_column(table, reading.layout) is not None
            files = [HubFile(table, None if has_members else table.name)] if is_hub(table) else None
        else:
            files = find_hub_files(reading, self._open_once, self.journal)
        return HubSource(files, reading, output_types, self.journal) if files else None

    def _open_members(self, fitted: Sequence[str]) -> dict[str, Source]:
        """Each table of predictions by the name that it has as a member."""
        given = {split_argument(argument)[0] for argument in self.reading.paths}
        members: dict[str, Source] = {}
        for name, paths in paths_by_member(self.reading.paths).items():
            if name not in given:
                name = member_in_fit(name, paths[0], fitted)
            name = find_name(name, fitted) or name
            source = chain_sources(name, list(map(self._open_once, paths)))
            if members.setdefault(name, source) is not source:
                raise InputError(
                    f"{members[name].name} and {source.name} both stand for {name!r}.",
                    fix="Give each file as NAME=PATH.",
                )
        return members

    def recorded(self, key: str) -> list[str]:
        """What `oof` noted under this key, in each file that has it."""
        return [one.metadata[key] for one in self.predictions if key in one.metadata]

    def gap(self, asked: int | None) -> int | None:
        """Unless another is asked for, the one that `oof` kept between these time folds."""
        gaps = [int(gap) for gap in self.recorded("gap") if gap.isdecimal()]
        refolded = self.reading.folds or self.reading.layout.fold
        in_time = any("time_fold" in source.columns for source in self.predictions)
        if asked is not None or not gaps or refolded or not in_time:
            return asked
        self.journal.note(f"Using {option('gap', max(gaps))}, as `oof` did.")
        return max(gaps)

    def _with_recorded_columns(self) -> InputOptions:
        layout, columns = self.reading.layout, {c for one in self.predictions for c in one.columns}
        named = [find_column(n, columns) for role in WEIGHT_ROLES for n in named_for(layout, role)]
        for role in WEIGHT_ROLES:
            unnamed = [name for name in self.recorded(role) if name in columns - {*named}]
            if unnamed and not named_for(layout, role):
                layout = replace(layout, **{role: unnamed[0]})  # type: ignore[arg-type]
        for parts in map(str.splitlines, self.recorded("id")):
            if not layout.id and all(find_column(part, columns) for part in parts):
                layout = replace(layout, id=tuple(parts))
        return replace(self.reading, layout=layout)

    def open(self, path: str) -> Source:
        source = (self._held or {}).get(path) or open_source(path, self.reading.spelling)
        self.sources.append(source)
        return source

    def with_recorded(self) -> InputOptions:
        """The options, completed by the response, positive class and power that `oof` recorded."""
        reading, is_other_loss = self.reading, False
        for field in ("response", "positive"):
            for source in self.predictions:
                if (recorded := source.metadata.get(field)) is None:
                    continue
                given = getattr(reading, field)
                if field == "response":
                    if recorded not in RESPONSES:
                        raise InputError(
                            f"{source.name} records the unknown response {recorded!r}.",
                            fix="Upgrade prospicio.",
                        )
                    asked = self.reading.response or ("tweedie" if reading.power else None)
                    # A mean amount is the same thing under any loss.
                    if asked and RESPONSES[asked].form == RESPONSES[recorded].form == "amount":
                        is_other_loss |= asked != recorded
                        continue
                    given = "lpd" if reading.lpd else given
                if given is not None and given.replace("presence_absence", "binary") != recorded:
                    raise InputError(
                        f"{source.name} was made with {option(field, recorded)}, not {given}.",
                        fix=f"Leave {option(field)} out, and combine only files of one kind.",
                    )
                reading = replace(reading, **{field: recorded})  # type: ignore[arg-type]
        if reading.power is None and not is_other_loss and (powers := self.recorded("power")):
            reading = replace(reading, **converted(InputOptions, {"power": powers[0]}))
        return reading

    def paths(self) -> list[Path]:
        return [path for source in self.sources for path in source.paths()]

    def _require_named_columns(self) -> None:
        layout = self.reading.layout
        wanted = [("where", column) for column, _ in self.reading.where]
        wanted += [(role, name) for role in ROLES for name in named_for(layout, role)]
        for role, name in wanted:
            if role in ("by", "score_by") and name == BY_VARIABLE:
                continue
            sources = [self.truth] if role == "target" and self.truth else self.sources
            if role in ("member", "value", "variable") or (role == "id" and layout.id[1:]):
                sources = self.predictions
            if all(find_column(name, source.columns) is None for source in sources[1:]):
                require_column(sources[0], option(role), name)

    def is_by_variable(self, roles: Sequence[Roles], role: str = "by") -> bool:
        """Whether `--by` means one part for each response, and not for each value of a column."""
        if any(r.of(role) and r.one(role) == r.one("variable") for r in roles):
            return True
        is_named = named_for(self.reading.layout, role) == (BY_VARIABLE,)
        return is_named and not any(r.of(role) for r in roles)
