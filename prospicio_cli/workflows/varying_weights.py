"""The weights of an `hstack` fit at given covariates, and `prospicio weights` for such a fit."""

import logging
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.alignment import Attached, Rows
from prospicio_cli.files.atomic import check_output
from prospicio_cli.files.columns import from_numpy
from prospicio_cli.files.covariate_table import covariate_batches
from prospicio_cli.files.covariates import Covariate, coded_values, complete_rows, read_covariates
from prospicio_cli.files.fit import Fit
from prospicio_cli.files.hierarchy import Hierarchy
from prospicio_cli.files.reader import written_ids
from prospicio_cli.files.sources import open_source
from prospicio_cli.files.writer import Columns, write_table
from prospicio_cli.report.hstack import coefficients_columns, hstack_summary, hstack_text
from prospicio_cli.report.messages import collected_warnings
from prospicio_cli.report.summary import print_json
from prospicio_cli.report.weights import INTERVAL, columns_text, weights_columns
from prospicio_cli.settings import Run, Spelling, refuse_if
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.covariates import Discrete
from prospicio_cli.stats.hierarchy_weights import posterior_weights
from prospicio_cli.workflows.resources import use_cpus

log = logging.getLogger(__name__)

_CODED_VALUES = 1 << 21  # At once. A batch with many dummies is coded in parts.


class Weigher:
    """Weighs one batch of rows after another, and warns once."""

    def __init__(self, fit: Fit, interval: float | None = None) -> None:
        assert fit.hierarchy
        self._hierarchy, self._layout, self._interval = fit.hierarchy, fit.layout, interval
        self._draws = fit.hierarchy.unpacked()
        self._warned: set[str] = set()

    def __call__(
        self,
        rows: Rows,
        files: Sequence[Attached],
        wanted: Bools | None = None,
        *,
        may_drop: bool = False,
    ) -> Floats:
        """The posterior means and then any bounds, (1 or 3, n_members, n_rows).

        They are NaN in rows that are not wanted and, if `may_drop`, in those that lack a covariate.
        """
        coding = self._hierarchy.coding
        covariates = read_covariates(rows, files, self._layout)
        used = np.arange(rows.count) if wanted is None else np.flatnonzero(wanted)
        fix = None if may_drop else "Fill it in, or leave such rows out."
        used = used[complete_rows(rows, covariates, used, fix=fix)]
        levels, numbers = coded_values(coding, covariates, used)
        for discrete, covariate, codes in zip(coding.discrete, covariates, levels, strict=False):
            self._judge_unseen(rows, discrete, covariate, used[codes < 0])
        result = np.full((1 if self._interval is None else 3, len(self._draws), rows.count), np.nan)
        size = _CODED_VALUES // self._draws.shape[1]
        for start in range(0, used.size, size):
            some = slice(start, start + size)
            x = coding.encode(
                [codes[some] for codes in levels],
                [values[some] for values in numbers],
                with_unseen=self._hierarchy.pools_levels,
            )
            weights = posterior_weights(self._draws, x, interval=self._interval)
            result[..., used[some]] = np.concatenate([weights.mean[None], weights.bounds])
        return result

    def _judge_unseen(
        self, rows: Rows, discrete: Discrete, covariate: Covariate, unseen: Ints
    ) -> None:
        if not unseen.size:
            return
        labels = covariate.labels or []
        new = list(dict.fromkeys(labels[int(code)] for code in covariate.values[unseen[:1000]]))
        if not self._hierarchy.pools_levels:
            raise InputError(
                f"{covariate.place(rows, int(unseen[0]))}: the level {new[0]!r} was not seen in "
                f"fitting, which had {listed(discrete.levels)}.",
                fix="Correct it, or fit with --partial-pooling, which gives new levels weights.",
            )
        if discrete.name not in self._warned:
            self._warned.add(discrete.name)
            log.warning(
                "Levels of %r that were not seen in fitting, such as %s, get weights from the "
                "pooled distribution.",
                discrete.name,
                listed(new, 3),
            )


def run_varying_weights(
    fit: Fit,
    run: Run,
    *,
    at: str | None,
    interval: float | None,
    coefficients: bool,
    id_columns: tuple[str, ...],
    spelling: Spelling,
) -> None:
    assert fit.hierarchy
    refuse_if(at is not None and coefficients, "--at and --coefficients exclude each other.")
    if at is not None:
        _write_weights_at(fit, run, at, interval, id_columns, spelling)
        return
    hierarchy, level = fit.hierarchy, interval or INTERVAL
    columns = _coefficients(fit, hierarchy, level) if coefficients else weights_columns(fit, level)
    if run.out or not (run.json or sys.stdout.isatty()):
        write_table(run.out, [columns])
    elif not run.json:
        print(columns_text(columns) if coefficients else hstack_text(fit, hierarchy, level))
    if run.json:
        summary = hstack_summary(fit, hierarchy)
        if coefficients:
            rows = zip(*(column.to_pylist() for _, column in columns), strict=True)
            summary["coefficients"] = [dict(zip(dict(columns), row, strict=True)) for row in rows]
        print_json(summary)


def _coefficients(fit: Fit, hierarchy: Hierarchy, level: float) -> Columns:
    sampled = {row.member for row in hierarchy.coefficients}
    free = [member.name in sampled for member in fit.overall.members]
    draws = hierarchy.unpacked()[free, : 1 + len(hierarchy.coding.terms)]
    bounds = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=2)
    return coefficients_columns(hierarchy, bounds.reshape(2, -1))


def _write_weights_at(
    fit: Fit,
    run: Run,
    path: str,
    interval: float | None,
    id_columns: tuple[str, ...],
    spelling: Spelling,
) -> None:
    refuse_if(run.json and not run.out, "--json needs -o: the table would also go to stdout.")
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
