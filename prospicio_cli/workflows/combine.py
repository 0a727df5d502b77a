"""`prospicio combine`."""

from prospicio_cli.files.averaging.job import Averaging, AveragingInputs
from prospicio_cli.files.averaging.output import averaged_columns
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.writer import output_format, write_table
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings.combining import AverageOptions
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.run import Run


def run_combine(reading: InputOptions, options: AverageOptions, run: Run) -> None:
    run.require_room_for_table()
    as_text = output_format(run.out) != ".parquet"
    inputs = AveragingInputs(reading, options, run.journal)
    job = Averaging(inputs, options)
    check_output(run.out, inputs.paths())
    job.reader.batching.feed(
        lambda: write_table(run.out, averaged_columns(job, inputs.hub, as_text=as_text))
    )
    if run.json:
        counts = {"rows": job.n_kept, "rows_left_out": job.n_left_out}
        print_json(
            {
                **counts,
                "method": options.method,
                "members": list(job.members),
                "warnings": run.journal.warnings,
            }
        )
