"""Metrics of a binary response that are read off a sweep. Each gives shape (n_members,)."""

from collections.abc import Callable

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.scores.thresholds import Confusion, Sweep

_BOYCE_WINDOWS = 101
_BOYCE_WIDTH = 0.1


def roc_auc(sweep: Sweep) -> Floats:
    """The chance that a presence outranks an absence, with ties counting half."""
    heights = sweep.hits
    if sweep.ranking.has_ties:
        heights = heights - sweep.gained(sweep.hits) / 2
    area = (sweep.gained(sweep.false_alarms) * heights).sum(axis=1)
    auc: Floats = area / (sweep.presences * sweep.absences)[:, 0]
    return auc


def average_precision(sweep: Sweep) -> Floats:
    """Precision at each cut, weighted by the share of presences that the cut adds."""
    steps = sweep.gained(sweep.hits) * sweep.hits / sweep.called
    precision: Floats = steps.sum(axis=1) / sweep.presences[:, 0]
    return precision


def _auc_slopes(sweep: Sweep) -> Floats:
    """DeLong's placements: the share of the other class that a row is ranked rightly against."""

    def share_above(running: Floats) -> Floats:
        through = sweep.at_own_cut(running)
        return (through - sweep.at_own_cut(sweep.gained(running)) / 2) / running[:, -1:]

    auc = roc_auc(sweep)[:, None]
    return np.where(
        sweep.is_presence,
        (1 - share_above(sweep.false_alarms) - auc) / sweep.presences,
        (share_above(sweep.hits) - auc) / sweep.absences,
    )


def _precision_slopes(sweep: Sweep) -> Floats:
    """A row adds to the rows called at every cut from its own down, and a presence to the hits."""

    def from_own_cut_down(terms: Floats) -> Floats:
        return np.cumsum(terms[:, ::-1], axis=1)[:, ::-1]

    precision, steps = sweep.hits / sweep.called, sweep.gained(sweep.hits) / sweep.called
    own = sweep.at_own_cut(precision) - average_precision(sweep)[:, None]
    slopes = sweep.is_presence * (own + from_own_cut_down(steps))
    return (slopes - from_own_cut_down(steps * precision)) / sweep.presences


def boyce(sweep: Sweep) -> Floats:
    """Rank correlation of prediction with the share of presences in a sliding window.

    Hirzel et al. (2006), with closed windows of a tenth of the predictions' range.
    """
    members = zip(sweep.ranking.cuts, sweep.hits, sweep.called, strict=True)
    return np.array([_boyce(*member) for member in members])


def _boyce(cuts: Floats, hits: Floats, called: Floats) -> float:
    low, high = cuts[-1], cuts[0]
    width = (high - low) * _BOYCE_WIDTH
    starts = low + (high - width - low) * np.arange(_BOYCE_WINDOWS) / (_BOYCE_WINDOWS - 1)
    ends = np.append(starts[:-1] + width, high)
    above, reaching = np.searchsorted(-cuts, -ends), np.searchsorted(-cuts, -starts, "right")
    hits, called = np.append(0, hits), np.append(0, called)
    expected = (called[reaching] - called[above]) / called[-1]
    ratio = ((hits[reaching] - hits[above]) / hits[-1] / expected)[expected > 0]
    _, level, repeats = np.unique(ratio, return_inverse=True, return_counts=True)
    if ratio.size < 3 or repeats.size < 2:
        return np.nan
    mid_ranks = (np.cumsum(repeats) - (repeats - 1) / 2)[level]
    return float(np.corrcoef(np.arange(ratio.size), mid_ranks)[0, 1])


def _at(rule: str, read: Callable[[Confusion], Floats]) -> Callable[[Sweep], Floats]:
    def metric(sweep: Sweep) -> Floats:
        value = read(sweep.table_at(sweep.cut(rule)))
        return np.where(np.isfinite(value), value, np.nan)

    return metric


def _odds_ratio(t: Confusion) -> Floats:
    return t.hits * t.rejections / (t.misses * t.false_alarms)


def _tss(t: Confusion) -> Floats:
    return t.skill / ((t.hits + t.misses) * (t.false_alarms + t.rejections))


# The rule that chooses the cut, and what is read off the table there.
_AT_A_CUT: dict[str, tuple[str, Callable[[Confusion], Floats]]] = {
    "tss": ("youden", _tss),
    "kappa": ("prevalence", lambda t: t.kappa),
    "kappa_youden": ("youden", lambda t: t.kappa),
    "pod": ("youden", lambda t: t.hits / (t.hits + t.misses)),
    "pofd": ("youden", lambda t: t.false_alarms / (t.false_alarms + t.rejections)),
    "far": ("youden", lambda t: t.false_alarms / (t.hits + t.false_alarms)),
    "sr": ("youden", lambda t: t.hits / (t.hits + t.false_alarms)),
    "accuracy": ("youden", lambda t: (t.hits + t.rejections) / t.total),
    "bias": ("youden", lambda t: (t.hits + t.false_alarms) / (t.hits + t.misses)),
    "or": ("youden", _odds_ratio),
    "or_kappa": ("kappa", _odds_ratio),
    "orss": ("youden", lambda t: t.skill / (t.hits * t.rejections + t.misses * t.false_alarms)),
    "csi": ("youden", lambda t: t.hits / (t.hits + t.misses + t.false_alarms)),
    "ets": ("youden", lambda t: t.skill / (t.skill + (t.misses + t.false_alarms) * t.total)),
}
CUT_RULES = {name: rule for name, (rule, _) in _AT_A_CUT.items()}
SWEEP_METRICS: dict[str, Callable[[Sweep], Floats]] = {
    "roc_auc": roc_auc,
    "average_precision": average_precision,
    "boyce": boyce,
    **{name: _at(*how) for name, how in _AT_A_CUT.items()},
}


# For the metrics that are smooth in the weights: the slope in each row's, in ranked order.
SWEEP_SLOPES = {"roc_auc": _auc_slopes, "average_precision": _precision_slopes}
