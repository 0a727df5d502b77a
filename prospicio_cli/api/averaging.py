"""`combine`."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from prospicio_cli.api.columns import is_table
from prospicio_cli.api.fit import by_row, issue_warnings
from prospicio_cli.api.inputs import table_source, with_targets
from prospicio_cli.api.keywords import CombineKeywords, Keywords, several
from prospicio_cli.api.members import named_outputs
from prospicio_cli.api.running import running
from prospicio_cli.files.averaging.job import Averaging, AveragingInputs
from prospicio_cli.files.averaging.output import averaged_columns
from prospicio_cli.files.tables.writer import as_table
from prospicio_cli.settings.combining import AverageOptions


def combine(predictions: Any, **options: Unpack[CombineKeywords]) -> Any:
    """Average predictions with no target and no fit, as `prospicio combine` does.

    weights: a mapping from members to weights, a list of members, or a table as for the command.
    A long table, such as a hub's, gives an Arrow table. Anything else gives an array that is
    shaped as `Fit.predict`'s.
    """
    keywords = Keywords(options, CombineKeywords)
    asked = AverageOptions(**keywords.fields_of(AverageOptions, "method", "round"))
    reading, _, held = with_targets(predictions, None, keywords)
    if (weights := keywords.get("weights")) is not None:
        held["weights"], asked = (
            table_source(_as_table(weights), "weights"),
            replace(asked, weights="weights"),
        )
    with running(keywords) as run:
        inputs = AveragingInputs(reading, asked, run.journal, held)
        job = Averaging(inputs, asked)
        if job.reader.plans[0].is_long:
            found = pa.concat_tables(
                map(as_table, averaged_columns(job, inputs.hub, as_text=False))
            )
        else:
            batches = job.reader.batching.feed(lambda: list(job.batches()))
            values = np.concatenate([batch.values for batch in batches], axis=1)
            found = by_row(values, batches[0].outputs, named_outputs(keywords))
    issue_warnings(run.journal, 3)
    return found


def _as_table(weights: Any) -> Any:
    if is_table(weights):
        return weights
    if not hasattr(weights, "items"):
        return {"member": list(map(str, several(weights)))}
    members, values = zip(*weights.items(), strict=True)
    return {"member": list(map(str, members)), "weight": list(values)}
