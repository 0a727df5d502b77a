"""The combiner of an hstack fit: a mixture whose weights depend on each row's covariates."""

from functools import cached_property

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner, Mixture, Stored, equal_weights
from prospicio_cli.ensemble.model.hierarchy import Hierarchy
from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.covariates import Covariates, take_covariates
from prospicio_cli.stats.hstack.weights import posterior_weights
from prospicio_cli.stats.parallel import slices

_CODED_VALUES = 1 << 21  # At once. Rows with many dummies are coded in parts.


class VaryingMixture(Mixture):
    """Its `weights` are the averages over the fitted rows."""

    def __init__(
        self, weights: dict[str, float], hierarchy: Hierarchy, every_draw: Floats | None = None
    ) -> None:
        """every_draw: of the coefficients, (n, n_chains, n_draws). A fit file keeps only some."""
        super().__init__(weights)
        self.used, self.coding = tuple(weights), hierarchy.coding
        self.hierarchy, self.every_draw = hierarchy, every_draw

    @cached_property
    def _draws(self) -> Floats:
        return self.hierarchy.unpacked()

    def stored(self) -> Stored:
        return Stored(weights=self.weights, hierarchy=self.hierarchy)

    def at(self, covariates: Covariates) -> Combiner:
        return RowMixture(self.used, self.weights_at(covariates)[0])

    def weights_at(self, covariates: Covariates, interval: float | None = None) -> Floats:
        """The posterior means and then any bounds, (1 or 3, n_members, n_rows)."""
        hierarchy, n_rows = self.hierarchy, covariates[0].values.size
        result = np.empty((1 if interval is None else 3, len(self.used), n_rows))
        for rows in slices(n_rows, _CODED_VALUES // self._draws.shape[1]):
            some = take_covariates(covariates, rows)
            x = hierarchy.coding.terms_at(some, with_unseen=hierarchy.pools_levels)
            weights = posterior_weights(self._draws, x, interval=interval)
            result[..., rows] = np.concatenate([weights.mean[None], weights.bounds])
        return result

    def check(self, covariates: Covariates, journal: Journal) -> None:
        coding = self.hierarchy.coding
        levels = coding.levels_of(covariates)
        for discrete, covariate, codes in zip(coding.discrete, covariates, levels, strict=False):
            if not (unseen := np.flatnonzero(codes < 0)[:1000]).size:
                continue
            labels = covariate.labels or ()
            new = list(dict.fromkeys(labels[int(code)] for code in covariate.values[unseen]))
            if not self.hierarchy.pools_levels:
                raise InputError(
                    f"{covariate.place(int(unseen[0]))}: the level {new[0]!r} was not seen in "
                    f"fitting, which had {listed(discrete.levels)}.",
                    fix=f"Correct it, or fit with {option('partial_pooling')}, which gives new "
                    "levels weights.",
                )
            topic = f"Levels of {discrete.name!r} that were not seen in fitting"
            journal.warn(
                f"{topic}, such as {listed(new, 3)}, get weights from the pooled distribution.",
                topic=topic,
            )


class RowMixture(Mixture):
    """The mixture at given rows."""

    def __init__(self, members: tuple[str, ...], row_weights: Floats) -> None:
        super().__init__(equal_weights(members))
        self.row_weights = row_weights
