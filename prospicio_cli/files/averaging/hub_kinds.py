"""Parts a hub's rows by output type and target, since each has levels or classes of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.methods.averages import output_types_for
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import encode_ids
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.roles.hubs.columns import (
    HUB_TARGET,
    NO_ID,
    OUTPUT_ID,
    OUTPUT_TYPE,
    PMF_ROWS,
    QUANTILE_ROWS,
)
from prospicio_cli.files.tables import arrow
from prospicio_cli.settings.combining import AverageMethod
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Ints, any_along
from prospicio_cli.stats.base.labels import level_named
from prospicio_cli.stats.base.responses import CONTINUOUS, MULTICLASS, QUANTILE, Response

_RESPONSES = {QUANTILE_ROWS: QUANTILE, PMF_ROWS: MULTICLASS}


def hub_kinds(matrix: Matrix, method: AverageMethod) -> Iterator[tuple[Matrix, Response, Ints]]:
    """For each kind: the matrix with NaN in all other rows, what it holds, and its rows."""
    keys = matrix.rows.keys
    assert keys is not None
    of_row, first = encode_ids(keys.only([c for c in (OUTPUT_TYPE, HUB_TARGET) if c in keys.parts]))
    kinds = arrow.as_text(arrow.take(keys.parts[OUTPUT_TYPE], first)).to_pylist()
    is_given = any_along(~np.isnan(matrix.values), 1)
    for place, kind in enumerate(kinds):
        if not output_types_for(method, [kind]):
            raise InputError(
                f"{option('method', method)} cannot combine rows of the output type {kind!r}.",
                fix=f"Choose another {option('method')}.",
            )
        rows, names = np.flatnonzero(of_row == place), matrix.placement.outputs
        outputs = np.flatnonzero(is_given[:, rows].any(axis=1)).tolist()
        if kind != PMF_ROWS:
            _require_ids(matrix, kind, [names[output] for output in outputs])
            outputs.sort(key=lambda output: level_named(names[output]) or 0)
        own = replace(
            matrix,
            values=np.where(of_row == place, matrix.values[outputs], np.nan),
            placement=replace(matrix.placement, outputs=tuple(names[one] for one in outputs)),
        )
        yield own, _RESPONSES.get(kind, CONTINUOUS), rows


def _require_ids(matrix: Matrix, kind: str, ids: Sequence[str]) -> None:
    is_quantile = kind == QUANTILE_ROWS
    if odd := [one for one in ids if (level_named(one) is None if is_quantile else one != NO_ID)]:
        raise InputError(
            f"{matrix.files[0].frame.source.name}: rows of the output type {kind!r} have the "
            f"{OUTPUT_ID} {listed(odd)}.",
            fix="Give a level between 0 and 1." if is_quantile else f"Write {NO_ID} there.",
        )
