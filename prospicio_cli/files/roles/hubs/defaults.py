"""The options that a hub's files imply."""

from dataclasses import replace

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.roles.hubs.columns import (
    ORACLE,
    OUTCOME_NAMES,
    OUTPUT_ID,
    OUTPUT_TYPES,
    PMF_ROWS,
    QUANTILE_ROWS,
    ROUND_NAMES,
    first_of,
)
from prospicio_cli.files.roles.hubs.source import HubSource
from prospicio_cli.files.roles.roles import FOLD_ROLES
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.reading import InputOptions, ResponseName

_RESPONSES: dict[tuple[str, ...], ResponseName] = {
    (QUANTILE_ROWS,): "quantile",
    (PMF_ROWS,): "multiclass",
}


def with_hub_defaults(reading: InputOptions, hub: HubSource, truth: Source | None) -> InputOptions:
    """Options that were given stand."""
    layout, response, kinds = reading.layout, reading.response, hub.output_types
    unread = [kind for kind in kinds if kind not in OUTPUT_TYPES]
    if unread and not (layout.variable or layout.id):  # With those, the user says what they are.
        raise InputError(
            f"{hub.name}: rows of the output type {listed(unread)} cannot be combined or scored.",
            fix=f"Choose one of {', '.join(OUTPUT_TYPES)}.",
        )
    implied = _RESPONSES.get(kinds)
    has_outputs = implied is not None and response in (None, implied)
    outcomes = first_of(OUTCOME_NAMES, truth.columns) if truth else first_of([ORACLE], hub.columns)
    has_folds = bool(layout.fold or layout.time_fold or reading.folds)
    has_folds |= first_of(FOLD_ROLES, hub.columns) is not None
    layout = replace(
        layout,
        id=layout.id or hub.tasks,
        target=layout.target or ((outcomes,) if outcomes and not reading.lpd else ()),
        time_fold=layout.time_fold if has_folds else first_of(ROUND_NAMES, hub.columns),
        member=hub.member,
        variable=layout.variable or (OUTPUT_ID if has_outputs else None),
        value=hub.value,
    )
    return replace(
        reading,
        layout=layout,
        where=hub.where,
        response=implied if has_outputs else response,
        missing=reading.missing or "rescale",
    )
