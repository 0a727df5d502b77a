"""`prospicio weights --at`."""

from collections.abc import Iterator

from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.files.joins.rows import written_ids
from prospicio_cli.files.tables.arrow import from_numpy
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.writer import Columns, write_table
from prospicio_cli.files.values.covariate_table import covariate_batches
from prospicio_cli.report.shared.messages import collected_warnings
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings import Run, Spelling
from prospicio_cli.workflows.resources import use_cpus
from prospicio_cli.workflows.varying_weights import Weigher


def write_weights_at(
    fit: Fit,
    run: Run,
    path: str,
    interval: float | None,
    id_columns: tuple[str, ...],
    spelling: Spelling,
) -> None:
    run.require_room_for_table()
    use_cpus(run.jobs)
    source, weigher, written = open_source(path, spelling), Weigher(fit, interval), 0
    check_output(run.out, [source.path])

    def batches() -> Iterator[Columns]:
        nonlocal written
        for rows in covariate_batches(source, fit.layout, id_columns):
            weights = weigher(rows, rows.pieces)
            written += rows.count
            yield [
                *written_ids(rows).parts.items(),
                *(
                    (member.name + suffix, from_numpy(values[position]))
                    for suffix, values in zip(("", ":lower", ":upper"), weights, strict=False)
                    for position, member in enumerate(fit.overall.members)
                ),
            ]

    with collected_warnings() as warnings:
        write_table(run.out, batches())
    if run.json:
        print_json({"rows": written, "warnings": warnings})
