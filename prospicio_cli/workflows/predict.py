"""`prospicio predict`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from prospicio_cli.ensemble.fitting.decisions import Decisions
from prospicio_cli.ensemble.fitting.outputs import Blend, output_names
from prospicio_cli.files.averaging.submission import as_submission
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.predictions.combining import CombinedRows
from prospicio_cli.files.predictions.decision_columns import decision_columns, named_columns
from prospicio_cli.files.predictions.long_output import as_input_layout
from prospicio_cli.files.tables.arrow import from_numpy
from prospicio_cli.files.tables.writer import TABLE_FORMATS, Columns, output_format, write_table
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.workflows.applying import open_new_rows, summarise


def run_predict(
    path: Path,
    reading: InputOptions,
    run: Run,
    *,
    long: bool,
    interval: float | None,
    labels: str | None,
    members: Path | None,
) -> None:
    write_predictions(
        Decisions(open_fit(path, run.out), reading, interval, labels),
        reading,
        run,
        long=long,
        members=members,
    )


def write_predictions(
    output: Blend,
    reading: InputOptions,
    run: Run,
    *,
    long: bool = False,
    members: Path | None = None,
) -> None:
    record = output.ensemble.record
    job = open_new_rows(output, reading, run, TABLE_FORMATS, members, carry=long)
    long_plan = next((plan for plan in job.reader.plans if plan.is_long), None)
    if output.assumes_lpd:
        run.journal.note("Mixing log densities. To average predictions instead, pass --response.")

    def in_hub_form(columns: Columns) -> Columns:
        if (hub := job.reader.inputs.hub) is None:
            return columns
        own = [one for one in columns if not (hub.names_teams and one[0] == hub.member)]
        return as_submission(own, hub, as_text=output_format(run.out) != ".parquet")

    def columns(batches: Iterator[CombinedRows]) -> Iterator[Columns]:
        for batch in map(CombinedRows.without_left_out, batches):
            rows = batch.ids, batch.outputs, batch.values[0]
            added = decision_columns(
                output.statistics,
                batch.outputs,
                batch.values,
                job.response,
                record.class_words or record.classes,
            )
            if long:
                yield from map(in_hub_form, as_input_layout(*rows, long_plan, record.layout, added))
            else:
                yield [*prediction_columns(*rows), *named_columns(added, batch.outputs)]

    job.into(lambda batches: write_table(run.out, columns(batches)))
    summarise(job, run)


def prediction_columns(ids: Ids, outputs: Sequence[str], values: Floats) -> Columns:
    return [*ids.parts.items(), *zip(output_names(outputs), map(from_numpy, values), strict=True)]
