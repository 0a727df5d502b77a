"""Gathers a call's arguments into one wide table and its options, as the reader takes them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from prospicio_cli.api.alignment import aligned, require_index_like_column
from prospicio_cli.api.columns import Given, given_columns, is_table, vector
from prospicio_cli.api.keywords import Keywords, label_text, several
from prospicio_cli.api.members import (
    classes_of,
    fitted_members,
    fitted_outputs,
    given_members,
    named_outputs,
    numbered_names,
)
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.combining import new_inputs
from prospicio_cli.files.predictions.training import TrainingInputs
from prospicio_cli.files.roles.hubs.columns import OUTPUT_ID, OUTPUT_TYPE
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    FOLD_ROLES,
    ID_NAME,
    USUAL_NAMES,
    WEIGHT_ROLES,
    named_for,
)
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column, plain
from prospicio_cli.files.tables.formats.in_memory import MemorySource
from prospicio_cli.files.tables.names import find_column
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.runner.saved.opening import through_members
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import keyword_of, option
from prospicio_cli.settings.reading import InputOptions, Layout, Scoring, Spelling

_PREDICTIONS = "predictions"  # Stands in for a file's name.
# The keyword that gives a value for each row, by the role that those values have.
_KEYWORDS = {
    role: keyword_of(role) for role in (*FOLD_ROLES, "known_at", "group", *WEIGHT_ROLES, "by")
}


def training_inputs(
    predictions: Any, target: Any, keywords: Keywords, journal: Journal
) -> TrainingInputs:
    reading, scoring, held = with_targets(predictions, target, keywords)
    return TrainingInputs(reading, scoring, journal, held)


def with_targets(
    predictions: Any, target: Any, keywords: Keywords, fit: FitRecord | None = None
) -> tuple[InputOptions, Scoring, dict[str, Source]]:
    """The options, and the tables that they name. fit: one that the predictions are for."""
    truth = None
    if is_table(target) and {OUTPUT_TYPE, OUTPUT_ID} <= set(_names(predictions)):
        truth, target = table_source(target, "target"), None  # It joins on the hub's columns.
    targets = [] if target is None or isinstance(target, str) else _targets(target)
    outputs = named_outputs(keywords)

    def name_outputs() -> list[str]:
        """Kept, so that the fit can record the order of the classes."""
        if not outputs and len(names := [n for one in targets for n in one.names or ()]) > 1:
            return names
        if fit:
            return outputs or fitted_outputs(fit)
        if not outputs and keywords.get("response") != "quantile":
            named = predictions.get(target) if isinstance(target, str) else None
            observed = targets or ([] if named is None else [vector(named, "`target`")])
            outputs.extend(classes_of(observed[0].columns[0]) if observed else ())
        return outputs

    members = given_members(
        predictions, partial(fitted_members, fit) if fit else numbered_names, name_outputs
    )
    table = _WideTable(members, keywords, {"target": targets}, fit.layout if fit else None)
    layout = replace(table.layout, target=(target,)) if isinstance(target, str) else table.layout
    if outputs and keywords.get("levels") is None:
        layout = replace(layout, classes=tuple(zip(outputs, outputs, strict=True)))
    held, scoring = table.held() | ({"target": truth} if truth else {}), {}
    for name in ("cells", "scores"):
        if isinstance(value := keywords.get(name), str) and (name, value) == ("cells", "auto"):
            scoring[name] = value
        elif value is not None:
            held[name], scoring[name] = table_source(value, name), name
    return _reading(layout, keywords, held), Scoring(**scoring), held


def predicting_inputs(
    ensemble: Ensemble, predictions: Any, keywords: Keywords, journal: Journal
) -> Inputs:
    record = ensemble.record
    members = given_members(
        predictions,
        partial(fitted_members, record),
        lambda: named_outputs(keywords) or fitted_outputs(record),
    )
    table = _WideTable(members, keywords, {}, record.layout)
    held = table.held()
    reading = _reading(table.layout, keywords, held)
    reading, held = through_members(keywords.get("members"), ensemble, reading, journal, held)
    return new_inputs(record, reading, journal, held)


def table_source(table: Any, name: str) -> Source:
    columns = _named_columns(aligned(given_columns(table, f"`{name}`")))
    return MemorySource.of_columns(name, columns)


def _names(table: Any) -> Iterable[str]:
    return getattr(table, "column_names", None) or list(getattr(table, "columns", []))


def _targets(target: Any) -> list[Given]:
    """Several responses always get names."""
    found = given_columns(target, "`target`")
    if len(found[0].columns) > 1 and found[0].names is None:
        return [replace(found[0], names=[f"y{n}" for n in numbered_names(len(found[0].columns))])]
    return found


def _named_columns(tables: Sequence[Given]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for table in tables:
        names = table.names or numbered_names(len(table.columns))
        for name, column in zip(names, table.columns, strict=True):
            if name in columns:
                raise InputError(
                    f"{table.what} has more than one column named {name!r}.", fix="Rename one."
                )
            columns[name] = column
    return columns


class _WideTable:
    """The members' columns, and beside them those that other arguments give."""

    def __init__(
        self,
        members: list[Given],
        keywords: Keywords,
        roles: dict[str, list[Given]],
        fitted: Layout | None = None,
    ) -> None:
        """roles: arguments that are read already. fitted: the layout of a fit to predict with."""
        named: dict[str, Any] = {name: keywords.names(name) for name in ("id", *COVARIATE_ROLES)}
        named |= keywords.fields_of(
            Layout, "member", "value", "variable", "class_prefix", "no_group"
        )
        for role, keyword in _KEYWORDS.items():
            if isinstance(value := keywords.get(keyword), str):
                named[role] = value
            elif value is not None:
                roles[role] = [vector(value, f"`{keyword}`")]
        self._sides: dict[str, Source] = {}
        roles["covariates"] = _covariates(keywords, fitted)
        ids = named["id"] or (fitted.id if fitted else ())
        if roles["covariates"] and _shares_id(keywords.get("covariates"), members, ids):
            del roles["covariates"]
            self._sides["covariates"] = table_source(keywords.get("covariates"), "covariates")
        others = [(role, one) for role, own in roles.items() for one in own]
        in_order = aligned([*members, *(one for _, one in others)])
        self._columns = _named_columns(in_order[: len(members)])
        for (role, _), one in zip(others, in_order[len(members) :], strict=True):
            require_index_like_column(one, self._columns)
            for name, column in zip(one.names or [""], one.columns, strict=True):
                added = self._add(role, name, column, one.what)
                if role == "target":
                    named[role] = (*named.get(role, ()), added)
                elif role != "covariates":
                    named[role] = added
        if isinstance(classes := keywords.get("classes"), Mapping):
            named["classes"] = tuple((label_text(k), str(column)) for k, column in classes.items())
        self.layout = Layout(**named)

    def held(self) -> dict[str, Source]:
        return {_PREDICTIONS: MemorySource.of_columns(_PREDICTIONS, self._columns)} | self._sides

    def _add(self, role: str, name: str, column: Column, what: str) -> str:
        """Gives the column's name. The table may hold it already, and it is then no member."""
        usual = [own for own in self._columns if own.casefold() in USUAL_NAMES.get(role, ())]
        if name not in self._columns and usual:
            name = usual[0]
        name = name or role
        held = self._columns.setdefault(name, column)
        if held is not column and not arrow.as_text(plain(held)).equals(
            arrow.as_text(plain(column))
        ):
            raise InputError(
                f"{what} differs from the column {name!r} of another argument.",
                fix="Put their rows in one order. If the two are not the same thing, rename one.",
            )
        return name


def _shares_id(covariates: Any, members: Sequence[Given], ids: Sequence[str]) -> bool:
    """Then the covariates are joined as a file of them would be."""
    tables = (members, given_columns(covariates, "`covariates`"))
    names = ((name for one in own for name in one.names or ()) for own in tables)
    return all(any(name in ids or ID_NAME.search(name) for name in own) for own in names)


def _covariates(keywords: Keywords, fitted: Layout | None) -> list[Given]:
    """Only the columns that are named, or the others would become members."""
    if (table := keywords.get("covariates")) is None:
        return []
    wanted = [
        name
        for role in COVARIATE_ROLES
        for name in (named_for(fitted, role) if fitted else keywords.names(role))
    ]
    only_with("`covariates`", True, "the weights of an hstack fit", bool(wanted))
    found = []
    for one in given_columns(table, "`covariates`"):
        columns = _named_columns([one])
        if own := {name: at for name in wanted if (at := find_column(name, columns)) is not None}:
            found.append(
                replace(one, names=list(own), columns=[columns[at] for at in own.values()])
            )
    if not found:
        raise InputError(
            f"`covariates` has none of the columns {listed(wanted)}.",
            fix="Give a table, or a mapping from those names to columns.",
        )
    return found


def _reading(layout: Layout, keywords: Keywords, held: Collection[str]) -> InputOptions:
    given_fields = keywords.fields_of(
        InputOptions, "missing", "response", "loss", "power", "lpd", "folds_per_repeat"
    )
    if keywords.get("levels") is not None:
        is_quantile = given_fields.setdefault("response", "quantile") == "quantile"
        only_with("`levels`", True, option("response", "quantile"), is_quantile)
    where, positive = keywords.get("where") or {}, keywords.get("positive")
    return InputOptions(
        paths=(_PREDICTIONS,),
        layout=layout,
        truth="target" if "target" in held else None,
        covariates="covariates" if "covariates" in held else None,
        spelling=Spelling(**keywords.fields_of(Spelling, "date_format")),
        where=tuple((name, tuple(map(label_text, several(own)))) for name, own in where.items()),
        use=keywords.names("use"),
        drop=keywords.names("drop"),
        positive=None if positive is None else label_text(positive),
        **given_fields,
    ).with_quantile_column(keywords.get("quantile"))
