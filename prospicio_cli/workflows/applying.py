"""What `predict` and `spread` share: their input, their output and their summary."""

from collections.abc import Sequence
from pathlib import Path

from prospicio_cli.ensemble.fitting.outputs import Output
from prospicio_cli.files.predictions.combining import Combining, new_inputs
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.writer import output_format
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.runner.saved.opening import through_members
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.run import Run


def open_new_rows(
    output: Output,
    reading: InputOptions,
    run: Run,
    formats: Sequence[str],
    members: Path | None,
    *,
    carry: bool = False,
) -> Combining:
    run.require_room_for_table()
    reading, held = through_members(members, output.ensemble, reading, run.journal)
    inputs = new_inputs(output.ensemble.record, reading, run.journal, held)
    check_output(run.out, inputs.paths())
    output_format(run.out, formats)
    return Combining(output, inputs, carry=carry)


def summarise(job: Combining, run: Run) -> None:
    if run.json:
        counts = {"rows": job.n_kept, "rows_left_out": job.n_left_out}
        print_json({**counts, "response": job.response.name, "warnings": run.journal.warnings})
