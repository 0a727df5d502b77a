"""Averaged rows as a table in the layout that they came in."""

from collections.abc import Iterator

from prospicio_cli.files.averaging.job import AveragedRows, Averaging
from prospicio_cli.files.averaging.submission import as_submission
from prospicio_cli.files.predictions.long_output import as_input_layout, long_batches
from prospicio_cli.files.roles.hubs.columns import OUTPUT_ID
from prospicio_cli.files.roles.hubs.source import HubSource
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.writer import Columns
from prospicio_cli.settings.reading import Layout


def averaged_columns(job: Averaging, hub: HubSource | None, *, as_text: bool) -> Iterator[Columns]:
    long_plan = next((plan for plan in job.reader.plans if plan.is_long), None)
    for batch in map(AveragedRows.without_left_out, job.batches()):
        if hub:
            lines = long_batches(batch.ids, OUTPUT_ID, batch.outputs, {hub.value: batch.values})
            yield from (as_submission(columns, hub, as_text=as_text) for columns in lines)
        elif long_plan:
            yield from as_input_layout(
                batch.ids, batch.outputs, batch.values, long_plan, Layout(), {}
            )
        else:
            yield [
                *batch.ids.parts.items(),
                *zip(batch.outputs, map(arrow.from_numpy, batch.values), strict=True),
            ]
