"""Reads the long layout of hubverse forecast hubs as it comes."""

from collections.abc import Sequence
from dataclasses import replace

from prospicio_cli.files.roles.member_files import path_parts
from prospicio_cli.files.roles.roles import USUAL_NAMES, WEIGHT_ROLES, named_for
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.reading import InputOptions

OUTPUT_TYPE = "output_type"
_OUTPUT_ID = "output_type_id"
_ORACLE = "oracle_value"


def with_hub_defaults(
    reading: InputOptions,
    predictions: Sequence[Source],
    truth: Source | None,
    output_types: Sequence[str],
) -> InputOptions:
    """Fills in the options that a hub's files imply. Options that were given stand.

    output_types: the rows to read unless `--where` says otherwise.
    """
    columns = predictions[0].columns
    if not all(map(is_hub, predictions)):
        return reading
    where, layout = reading.where, reading.layout
    chosen = next((values for name, values in where if find_name(name, [OUTPUT_TYPE])), None)
    if chosen is None:
        chosen = tuple(output_types)
        where = (*where, (OUTPUT_TYPE, chosen))
    # Every other column says what is forecast.
    others = {OUTPUT_TYPE, _OUTPUT_ID, _ORACLE, "", *USUAL_NAMES["member"], *USUAL_NAMES["value"]}
    others.update(
        *(named_for(layout, role) for role in ("member", "value", "target", *WEIGHT_ROLES))
    )
    has_oracle = not reading.lpd and _ORACLE in (truth.columns if truth else columns)
    quantiles = chosen == ("quantile",) and reading.response in (None, "quantile")
    layout = replace(
        layout,
        id=layout.id or tuple(column for column in columns if column not in others),
        target=layout.target or ((_ORACLE,) if has_oracle else ()),
        variable=layout.variable or (_OUTPUT_ID if quantiles else None),
        value=layout.value or find_name("value", columns),
    )
    return replace(
        reading, layout=layout, where=where, response="quantile" if quantiles else reading.response
    )


def is_hub(source: Source) -> bool:
    return OUTPUT_TYPE in source.columns and _OUTPUT_ID in source.columns


def team_of(source: Source) -> str | None:
    """A hub keeps a team's files as TEAM/ROUND-TEAM.csv, with no column for the team."""
    *_, folder, stem = path_parts(str(source.path))
    names_members = any(find_name(name, source.columns) for name in USUAL_NAMES["member"])
    return folder if is_hub(source) and stem.endswith(f"-{folder}") and not names_members else None
