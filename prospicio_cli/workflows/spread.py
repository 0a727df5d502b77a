"""`prospicio spread`."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner
from prospicio_cli.ensemble.model.spread import STATISTICS, member_spread
from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.predictions.long_output import long_batches
from prospicio_cli.files.tables.writer import TABLE_FORMATS, Columns, write_array, write_table
from prospicio_cli.report.shared.messages import collected_warnings
from prospicio_cli.settings import Reading, Run
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.workflows.applying import Application, Applied

log = logging.getLogger(__name__)


def run_spread(path: Path, reading: Reading, run: Run, *, alpha: float, equal: bool) -> None:
    job = Application(open_fit(path, run.out), reading, run, (*TABLE_FORMATS, ".npy"), equal=equal)
    if job.weights.is_regression:
        raise InputError(
            "A linear fit's coefficients are not shares, so they give no weighted spread.",
            fix="Pass --equal for the plain spread of its members.",
        )
    lonely = 0

    def formula(combiner: Combiner, predicted: Floats, _: int, known: Bools | None) -> Floats:
        return member_spread(predicted, combiner.weights, known, alpha, job.response.bounds)

    def counting(batches: Iterator[Applied]) -> Iterator[Applied]:
        nonlocal lonely
        lonely = 0
        for batch in batches:
            lonely += int(np.isnan(batch.values[STATISTICS.index("sd")]).any(axis=0).sum())
            yield batch

    def columns(batches: Iterator[Applied]) -> Iterator[Columns]:
        for batch in batches:
            statistics = dict(zip(STATISTICS, batch.values, strict=True))
            yield from long_batches(batch.ids, "variable", batch.outputs, statistics)

    def sink(batches: Iterator[Applied]) -> None:
        if run.out and job.format == ".npy":
            write_array(run.out, (batch.values.T for batch in counting(batches)))
        else:
            write_table(run.out, columns(counting(batches)))

    with collected_warnings() as warnings:
        job.write(formula, sink)
        if lonely:
            log.warning(
                "In %s fewer than two members have weight and a finite prediction, so sd, cv and "
                "the bounds are empty. --equal measures the spread of all members.",
                counted(lonely, "row"),
            )
    job.finish(warnings)
