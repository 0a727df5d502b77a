"""`prospicio predict`."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner
from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.joins.ids import Keys
from prospicio_cli.files.predictions.long_output import as_input_layout
from prospicio_cli.files.tables.arrow import from_numpy
from prospicio_cli.files.tables.writer import TABLE_FORMATS, Columns, write_table
from prospicio_cli.report.shared.messages import collected_warnings
from prospicio_cli.settings import Reading, Run
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.responses import LPD
from prospicio_cli.workflows.applying import Application, Applied

log = logging.getLogger(__name__)


def run_predict(path: Path, reading: Reading, run: Run, *, long: bool = False) -> None:
    write_predictions(open_fit(path, run.out), reading, run, long=long)


def output_names(outputs: Sequence[str]) -> Sequence[str]:
    return outputs if len(outputs) > 1 else ("prediction",)


def prediction_columns(ids: Keys, outputs: Sequence[str], values: Floats) -> Columns:
    return [*ids.parts.items(), *zip(output_names(outputs), map(from_numpy, values), strict=True)]


def write_predictions(fit: Fit, reading: Reading, run: Run, *, long: bool = False) -> None:
    job = Application(fit, reading, run, TABLE_FORMATS, long=long)
    empty: Counter[str] = Counter()
    long_plan = next((p for p in job.reader.plans if p.is_long), None)
    assumed_lpd = job.response is LPD and not reading.lpd

    def formula(
        combiner: Combiner, predicted: Floats, variable: int, known: Bools | None
    ) -> Floats:
        return combiner.combine(predicted, job.response, variable, known)[None]

    def columns(batches: Iterator[Applied]) -> Iterator[Columns]:
        empty.clear()
        lowest = np.inf
        for batch in batches:
            (values,) = batch.values
            names = output_names(batch.outputs)
            empty.update(dict(zip(names, np.isnan(values).sum(axis=1).tolist(), strict=True)))
            lowest = np.fmin.reduce(values, axis=None, initial=lowest)
            if long:
                yield from as_input_layout(
                    batch.ids, batch.outputs, values, long_plan, job.fit.layout
                )
            else:
                yield prediction_columns(batch.ids, batch.outputs, values)
        if assumed_lpd and lowest > 0 and all(m.loss > 0 for m in job.fit.overall.members):
            raise InputError(
                "The fit is of log densities, and these values do not look like them: all are "
                "positive, unlike those it was fitted on.",
                fix="Say what they are: --response continuous (or binary, or count) to average "
                "predictions, or --lpd to mix log densities.",
            )

    with collected_warnings() as warnings:
        if assumed_lpd:
            log.info("Mixing log densities. To average predictions instead, pass --response.")
        job.write(formula, lambda batches: write_table(run.out, columns(batches)))
        for name, count in empty.items():
            if count:
                log.warning(
                    "%r is empty in %s: no member with weight has a prediction or a cut there.",
                    name,
                    counted(count, "row"),
                )
    job.finish(warnings)
