"""The weights of an `hstack` fit at given covariates."""

import logging
from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.rows import Attached, Rows
from prospicio_cli.files.values.covariates import (
    Covariate,
    coded_values,
    complete_rows,
    read_covariates,
)
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.hstack.coding import Discrete
from prospicio_cli.stats.hstack.weights import posterior_weights
from prospicio_cli.stats.parallel import slices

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
        for some in slices(used.size, _CODED_VALUES // self._draws.shape[1]):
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
