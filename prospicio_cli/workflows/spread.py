"""`prospicio spread`."""

from collections.abc import Iterator
from pathlib import Path

from prospicio_cli.ensemble.fitting.outputs import Spread
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.predictions.combining import CombinedRows
from prospicio_cli.files.predictions.long_output import long_batches
from prospicio_cli.files.tables.writer import (
    TABLE_FORMATS,
    Columns,
    output_format,
    write_array,
    write_table,
)
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.run import Run
from prospicio_cli.workflows.applying import open_new_rows, summarise

_FORMATS = (*TABLE_FORMATS, ".npy")


def run_spread(
    path: Path, reading: InputOptions, run: Run, *, alpha: float, equal: bool, members: Path | None
) -> None:
    output = Spread(open_fit(path, run.out), alpha=alpha, equal=equal)
    job = open_new_rows(output, reading, run, _FORMATS, members)

    def columns(batches: Iterator[CombinedRows]) -> Iterator[Columns]:
        for batch in batches:
            statistics = dict(zip(output.statistics, batch.values, strict=True))
            yield from long_batches(batch.ids, "variable", batch.outputs, statistics)

    def write(batches: Iterator[CombinedRows]) -> None:
        kept = map(CombinedRows.without_left_out, batches)
        if run.out and output_format(run.out, _FORMATS) == ".npy":
            write_array(run.out, (batch.values.T for batch in kept))
        else:
            write_table(run.out, columns(kept))

    job.into(write)
    summarise(job, run)
