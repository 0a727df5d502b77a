"""`prospicio stack`."""

import logging
from collections.abc import Callable

import numpy as np

from prospicio_cli import __version__
from prospicio_cli.ensemble.fitting.fit import fit_ensemble
from prospicio_cli.ensemble.fitting.results import (
    GroupResult,
    group_result,
    pooled_result,
    warn_of_oddities,
)
from prospicio_cli.ensemble.model.record import Fit, InputFile
from prospicio_cli.errors import InputError
from prospicio_cli.files.fit_file import check_fit_output, hash_inputs, save_fit
from prospicio_cli.files.predictions.reader import read_predictions
from prospicio_cli.report.shared.messages import collected_warnings, progress
from prospicio_cli.report.terminal.summary import fit_summary, print_json
from prospicio_cli.report.terminal.weights import weights_text
from prospicio_cli.settings import Reading, Recipe, Run, Scoring
from prospicio_cli.workflows.resources import use_cpus
from prospicio_cli.workflows.training import Training, TrainingFiles

log = logging.getLogger(__name__)


def run_stack(reading: Reading, recipe: Recipe, scoring: Scoring, run: Run) -> Fit:
    use_cpus(run.jobs)
    files = TrainingFiles(reading, scoring)
    check_fit_output(run.out, files.paths())
    hashes = hash_inputs(files.sources if run.out else [])
    with collected_warnings() as warnings:
        fit = fit_stack(Training(files, read_predictions(files)), recipe, run, hashes, warnings)
    if run.out:
        save_fit(fit, run.out)
    if run.json:
        print_json(fit_summary(fit))
    else:
        print(weights_text(fit))
    return fit


def _scaled(advance: Callable[[float], None], share: float) -> Callable[[float], None]:
    return lambda done: advance(done * share)


def fit_stack(
    training: Training,
    recipe: Recipe,
    run: Run,
    hashes: Callable[[], tuple[InputFile, ...]],
    warnings: list[str],
    *,
    hold_out: bool = True,
) -> Fit:
    dataset, metric = training.dataset, training.metric(recipe)
    data = dataset.data
    results: dict[str, GroupResult] = {}
    used = np.zeros(data.n_rows, dtype=bool)
    with progress("Fitting") as advance:
        for group in training.groups():
            cells, share = training.cells(group), group.data.truth.size / data.truth.size
            where = "" if group.label is None else f" in group {group.label!r}"
            if where and not cells.whole.admitted.any():
                log.warning("--cells admits nothing%s, so it gets no weights.", where)
                continue
            try:
                fitter = training.fitter(group, cells, recipe, run)
                ensemble = fit_ensemble(fitter, _scaled(advance, share), hold_out=hold_out)
            except InputError as error:
                error.message = error.message.removesuffix(".") + where + "."
                raise
            warn_of_oddities(group.data, ensemble, metric, where)
            results[group.label or ""] = group_result(group.data, ensemble)
            used[group.rows] |= cells.whole.admitted.any(axis=0)
    if not results:
        raise InputError("No group of --by has rows to fit on.", fix="Check --by and --cells.")
    rows_used = int(np.count_nonzero(used))
    log.info("%s of %s rows used.", f"{rows_used:,}", f"{data.n_rows:,}")
    scored = any(m.score is not None for g in results.values() for m in g.result.members)
    grouped = dataset.layout.by is not None
    return Fit(
        prospicio_version=__version__,
        options=recipe,
        response=data.response.name,
        variables=data.variables,
        classes=dataset.classes,
        metric=metric.name if scored else None,
        layout=dataset.layout,
        reading=training.files.recorded(),
        inputs=hashes(),
        by_variable=grouped and dataset.by is None,
        overall=pooled_result(list(results.values()), rows_used) if grouped else results[""].result,
        groups={label: group.result for label, group in results.items() if grouped},
        warnings=tuple(warnings),
    )
