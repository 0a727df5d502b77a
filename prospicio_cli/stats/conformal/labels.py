"""Sets of labels that hold the truth with a given chance, and cuts for a binary response."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from prospicio_cli.settings.combining import Rule
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.conformal.distribution import Distribution
from prospicio_cli.stats.conformal.outcomes import Outcomes
from prospicio_cli.stats.scores.thresholds import Ranking, has_both_classes


@dataclass(frozen=True, kw_only=True)
class LabelSets:
    """A set holds the likeliest class, and each other whose probability reaches a threshold."""

    needed: Distribution  # The threshold at which each held-out truth would have been in its set.

    @classmethod
    def fit(cls, outcomes: Outcomes) -> "LabelSets":
        classes = _of_each_class(outcomes.blend)
        given = classes[outcomes.truth.astype(np.intp), np.arange(outcomes.truth.size)]
        needed = np.where(given == classes.max(axis=0), 1, given)
        return cls(
            needed=Distribution.of(needed, outcomes.favouring_recent(1 - given), outcomes.counts)
        )

    @property
    def highest_level(self) -> float:
        return 1 - self.needed.least_tail

    def sets(self, blend: Floats, level: float) -> Bools:
        """(n_classes, n_rows). Of two classes, the positive is the last."""
        classes = _of_each_class(blend)
        return np.asarray(
            classes >= np.minimum(classes.max(axis=0), self.needed.quantile(1 - level))
        )

    def check(self, outcomes: Outcomes, level: float) -> Floats:
        """Whether each is covered, and the set's size: (2, n_rows)."""
        sets = self.sets(outcomes.blend, level)
        return np.stack(
            [
                sets[outcomes.truth.astype(np.intp), np.arange(outcomes.truth.size)],
                1.0 * sets.sum(axis=0),
            ]
        )


def _of_each_class(blend: Floats) -> Floats:
    return np.vstack([1 - blend, blend]) if len(blend) == 1 else blend


def learn_cuts(outcomes: Outcomes, mpa_share: float) -> dict[str, float]:
    """By rule; none if the outcomes are all of one class."""
    if not has_both_classes(outcomes.truth, outcomes.weights):
        return {}
    sweep = Ranking(outcomes.blend).sweep(outcomes.truth, outcomes.weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {rule: float(sweep.cut(rule, mpa_share)[0]) for rule in get_args(Rule)}
