"""Tables with one line for each row and output."""

from collections.abc import Iterator, Sequence

import numpy as np

from prospicio_cli.files.columns import from_numpy, from_texts, take
from prospicio_cli.files.keys import Keys
from prospicio_cli.files.roles import Roles
from prospicio_cli.files.writer import Columns
from prospicio_cli.settings import Layout
from prospicio_cli.stats.arrays import Floats

_BATCH_LINES = 1 << 16


def long_batches(
    ids: Keys, variable: str, outputs: Sequence[str], values: dict[str, Floats]
) -> Iterator[Columns]:
    """The id, a column `variable` that names the output, and `values`, each (n_outputs, n_rows)."""
    step = max(_BATCH_LINES // len(outputs), 1)
    for start in range(0, len(ids), step):
        rows = np.arange(start, min(start + step, len(ids)))
        names = take(from_texts(outputs), np.tile(np.arange(len(outputs)), rows.size))
        yield [
            *ids.take(np.repeat(rows, len(outputs))).parts.items(),
            (variable, names),
            *(
                (name, from_numpy(v[:, start : start + step].T.ravel()))
                for name, v in values.items()
            ),
        ]


def as_input_layout(
    ids: Keys, outputs: Sequence[str], values: Floats, roles: Roles | None, stored: Layout
) -> Iterator[Columns]:
    """Combined predictions as one more member of a long file, under that file's column names."""
    member, variable, value = (
        (roles.one(role) if roles else getattr(stored, role))
        for role in ("member", "variable", "value")
    )
    named = variable is not None or len(outputs) > 1
    variable = variable or "variable"
    for batch in long_batches(ids, variable, outputs, {value or "value": values}):
        ensemble = take(from_texts(["ensemble"]), np.zeros(len(batch[0][1]), dtype=np.int8))
        yield [(member or "member", ensemble), *(batch if named else [*batch[:-2], batch[-1]])]
