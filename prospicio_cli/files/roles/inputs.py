"""The files that a command reads, opened, and the check that every named column is in one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prospicio_cli.errors import InputError
from prospicio_cli.files.roles.hubs import with_hub_defaults
from prospicio_cli.files.roles.roles import ROLES, Roles, find_column, named_for, require_column
from prospicio_cli.files.tables.names import split_argument
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.base.responses import RESPONSES

BY_VARIABLE = "variable"


class Inputs:
    def __init__(
        self,
        reading: InputOptions,
        journal: Journal,
        *,
        output_types: Sequence[str] = ("quantile",),
        held: Mapping[str, Source] | None = None,
    ) -> None:
        """output_types: which rows of a forecast hub's files to read, unless `--where` says.
        held: tables in memory, by the names that stand for them in place of paths.
        """
        self.reading, self.journal, self._held = reading, journal, held
        self.sources: list[Source] = []
        named = [split_argument(argument) for argument in reading.paths]
        self.is_one_table = len(named) == 1 and named[0][0] is None
        self.predictions = [self.open(path) for _, path in named]
        self.truth = None if reading.truth is None else self.open(reading.truth)
        self.folds = None if reading.folds is None else self.open(reading.folds)
        self.covariates = None if reading.covariates is None else self.open(reading.covariates)
        if not self.predictions:
            raise InputError("No prediction file is named.", fix="Give one or more.")
        for source in self.predictions:
            weights = source.metadata.get("prospicio.row_weight")  # As `oof` recorded it.
            if weights in source.columns and reading.layout.row_weight is None:
                reading = replace(reading, layout=replace(reading.layout, row_weight=weights))
        self.reading = with_hub_defaults(reading, self.predictions, self.truth, output_types)
        self._require_named_columns()

    def open(self, path: str) -> Source:
        source = self._held[path] if self._held else open_source(path, self.reading.spelling)
        self.sources.append(source)
        return source

    def with_recorded(self) -> InputOptions:
        """The options, completed by the response and positive class that `oof` recorded."""
        reading = self.reading
        for field in ("response", "positive"):
            for source in self.predictions:
                if (recorded := source.metadata.get(f"prospicio.{field}")) is None:
                    continue
                given = "lpd" if reading.lpd and field == "response" else getattr(reading, field)
                if given is not None and given.replace("presence_absence", "binary") != recorded:
                    raise InputError(
                        f"{source.name} was made with {option(field, recorded)}, not {given}.",
                        fix=f"Leave {option(field)} out, and combine only files of one kind.",
                    )
                if field == "response" and recorded not in RESPONSES:
                    raise InputError(
                        f"{source.name} records the unknown response {recorded!r}.",
                        fix="Upgrade prospicio.",
                    )
                reading = replace(reading, **{field: recorded})  # type: ignore[arg-type]
        return reading

    def paths(self) -> list[Path]:
        return [source.path for source in self.sources]

    def _require_named_columns(self) -> None:
        layout = self.reading.layout
        wanted = [("where", column) for column, _ in self.reading.where]
        wanted += [(role, name) for role in ROLES for name in named_for(layout, role)]
        for role, name in wanted:
            if (role, name) == ("by", BY_VARIABLE):
                continue
            sources = [self.truth] if role == "target" and self.truth else self.sources
            if role in ("id", "member", "value", "variable"):
                sources = self.predictions
            if all(find_column(name, source.columns) is None for source in sources[1:]):
                require_column(sources[0], option(role), name)

    def is_by_variable(self, roles: Sequence[Roles]) -> bool:
        """Whether `--by` means one fit per response, and not one per value of a column."""
        layout = self.reading.layout
        if any(r.of("by") and r.one("by") == r.one("variable") for r in roles):
            return True
        return layout.by == BY_VARIABLE and not any(r.of("by") for r in roles)
