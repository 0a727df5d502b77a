"""The log score of a mixture whose weights vary by row, with its derivatives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.draws.psis import psis_loo
from prospicio_cli.stats.hstack.weights import Reals, Scores, distinct_columns
from prospicio_cli.stats.parallel import ordered_map, row_blocks

Result = TypeVar("Result")

# Below this ratio of the largest importance weight to the mean, there is no tail to smooth.
_TAME_RATIO = 3.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Likelihood:
    """Rows lie in cells of equal covariates, or each in its own where that would not pay."""

    x: Floats  # (n_terms, n_cells)
    dummies: tuple[slice, ...]  # The terms of each discrete covariate.
    starts: Ints  # (n_cells + 1,): where each cell's rows begin.
    densities: Floats  # (n_members, n_rows), as shares of the row's highest, and above 0.
    counts: Floats  # (n_rows,): how many times each row counts.
    order: Ints  # (n_rows,): each row's position as it was given.

    @classmethod
    def of(
        cls, x: Floats, densities: Floats, counts: Floats, dummies: tuple[slice, ...] = ()
    ) -> "Likelihood":
        starts = np.arange(counts.size + 1)
        order = starts[:-1]
        if distinct := distinct_columns(x):
            x, codes = distinct
            starts, order = np.r_[0, np.bincount(codes).cumsum()], np.argsort(codes, kind="stable")
            densities, counts = densities.take(order, axis=1), counts[order]
        return cls(
            x=x, dummies=dummies, starts=starts, densities=densities, counts=counts, order=order
        )

    def thinned(self, step: int) -> "Likelihood":
        """One row in `step`, which counts for the others too."""
        rows = slice(0, self.counts.size, step)
        x, densities = self._covariates(rows).copy(), self.densities[:, rows].copy()
        return self.of(x, densities, step * self.counts[rows], self.dummies)

    @property
    def collapsed(self) -> bool:
        return bool(self.x.shape[1] < self.counts.size)

    def totals(self, coefficients: Floats, *, rough: bool = False) -> Floats:
        """The log likelihood of each draw, (n_draws,).

        rough: in single precision. Errors of 1e-7 a row stay far below Monte Carlo error.
        """

        def total(mixtures: Reals, rows: slice) -> Floats:
            np.log(mixtures, out=mixtures)
            return (self.counts[rows].astype(mixtures.dtype) @ mixtures).astype(np.float64)

        parts = self._over_blocks(total, coefficients, rough)
        return sum(parts, np.zeros(coefficients.shape[2]))

    def leave_one_out(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """PSIS-LOO log densities and Pareto k, (n_rows,) each, in the order given.

        k is 0 for a row whose importance weights needed no smoothing.
        """

        def loo(mixtures: Reals, _: slice) -> Floats:
            ratios = np.reciprocal(mixtures)
            mean = ratios.mean(axis=1).astype(np.float64)
            result = np.stack([-np.log(mean), np.zeros_like(mean)])
            if (wild := ratios.max(axis=1) > _TAME_RATIO * mean).any():
                result[:, wild] = psis_loo(np.log(mixtures[wild], dtype=np.float64))
            return result

        result = np.empty((2, self.counts.size))
        result[:, self.order] = np.hstack([*self._over_blocks(loo, coefficients, rough=True)])
        return result[0], result[1]

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The gradient and minus the Hessian at one (n_members, n_terms) point, flattened.

        They are with respect to all but the last member's coefficients.
        """
        scores = Scores(coefficients[..., None])
        n_free, n_terms = len(coefficients) - 1, len(self.x)

        def block(rows: slice) -> tuple[Floats, Floats]:
            x, counts = self._covariates(rows), self.counts[rows]
            before = scores.odds(x)[..., 0]
            after = before * self.densities[:, rows]
            before, after = before[:-1] / before.sum(axis=0), after[:-1] / after.sum(axis=0)
            root = x * np.sqrt(counts)
            prior, posterior = (
                (w[:, None] * root).reshape(-1, len(counts)) for w in (before, after)
            )
            curvature = posterior @ posterior.T - prior @ prior.T
            change = prior - posterior
            own = (change @ root.T).reshape(n_free, n_terms, n_terms)
            members = np.arange(n_free)
            curvature.reshape(n_free, n_terms, n_free, n_terms)[members, :, members] += own
            return -change @ np.sqrt(counts), curvature

        gradient, curvature = np.zeros(n_free * n_terms), np.zeros((n_free * n_terms,) * 2)
        for slope, bend in ordered_map(block, row_blocks(self.counts.size, 2 * gradient.size)):
            gradient += slope
            curvature += bend
        return gradient, curvature

    def _covariates(self, rows: slice) -> Floats:
        if not self.collapsed:
            return self.x[:, rows]
        cells = np.searchsorted(self.starts, np.arange(*rows.indices(self.counts.size)), "right")
        return self.x.take(cells - 1, axis=1)

    def _over_blocks(
        self, function: Callable[[Reals, slice], Result], coefficients: Floats, rough: bool
    ) -> Iterator[Result]:
        """Gives `function` each block's mixture densities, (n_rows, n_draws), and its rows."""
        scores = Scores(coefficients, rough=rough)

        def row_by_row(task: slice) -> list[Result]:
            results = []
            for rows in scores.blocks(task):
                odds = scores.odds(self.x[:, rows])
                # One product per row gives both the weighted sum and the plain one.
                factors = np.ones((odds.shape[1], 2, len(odds)), odds.dtype)
                factors[:, 0] = self.densities[:, rows].T
                sums = factors @ odds.transpose(1, 0, 2)
                results.append(function(sums[:, 0] / sums[:, 1], rows))
            return results

        def in_one_cell(work: tuple[int, slice]) -> list[Result]:
            cell, task = work
            odds = scores.odds(self.x[:, cell : cell + 1])[:, 0]
            weights, densities = odds / odds.sum(axis=0), self.densities.T
            return [
                function(densities[rows].astype(weights.dtype) @ weights, rows)
                for rows in scores.blocks(task)
            ]

        if self.collapsed:
            cells = enumerate(map(slice, self.starts[:-1].tolist(), self.starts[1:].tolist()))
            work = ((cell, task) for cell, rows in cells for task in scores.tasks(rows))
            parts = ordered_map(in_one_cell, work)
        else:
            parts = ordered_map(row_by_row, scores.tasks(slice(0, self.counts.size)))
        return (result for part in parts for result in part)
