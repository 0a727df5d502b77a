"""The trials inside one fitting side, on which a setting is chosen."""

import hashlib
from collections.abc import Callable, Hashable

import numpy as np

from prospicio_cli.ensemble.validation.samples import Sample, Trial
from prospicio_cli.ensemble.validation.splitter import Splitter
from prospicio_cli.stats.arrays import Bools
from prospicio_cli.stats.folds.folds import Split, make_splits, merged_splits

# More unordered folds than this are held out several at a time, or K folds would cost K^2 fits.
MOST_INNER_TRIALS = 10


def inner_trials(
    splitter: Splitter, side: Callable[[], Sample], prefix: str
) -> dict[Hashable, Trial]:
    """On the side's own folds, if it has enough. `side` is called again when a trial needs it.

    Trials of different sides that have one key are the same trial, as most are with time folds.
    """
    sample = side()
    rows, folds, origin = sample.rows, sample.folds, sample.origin
    own_folds = bool(folds and make_splits(folds, gap=splitter.gap))
    if folds is None or not own_folds:
        if splitter.is_ordered or splitter.units(rows) < 2:
            return {}
        folds, origin = splitter.new_folds(rows, splitter.inner_folds, stream=2), object()

    def taking(chosen: Bools) -> Callable[[], Sample]:
        return lambda: (side() if own_folds else side().with_folds(folds)).take(
            rows[folds.rows(chosen)]
        )

    def known_for(split: Split) -> Callable[[], Sample]:
        return lambda: (
            side().take(rows[folds.rows_known(split.train, split.test)]).as_known_at(split.test)
        )

    digests = b"".join(hashlib.sha256(rows[own].data).digest() for own in folds.rows_by_fold())
    of_fold = np.frombuffer(digests, np.uint8).reshape(len(folds.labels), -1)
    trials: dict[Hashable, Trial] = {}
    in_time = {s.test: s for s in make_splits(folds, gap=splitter.gap)} if folds.ordered else {}
    for train, test in merged_splits(folds, splitter.gap, None if in_time else MOST_INNER_TRIALS):
        key = origin, *(hashlib.sha256(of_fold[one].data).digest() for one in (train, test))
        label, split = (
            f"{prefix}fold {folds.labels[test.argmax()]}",
            in_time.get(int(test.argmax())),
        )
        fitting = known_for(split) if split else taking(train)
        trials[key] = Trial(label, fitting, taking(test), (side, split) if split else None)
    return trials
