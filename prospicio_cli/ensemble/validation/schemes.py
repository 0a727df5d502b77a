"""The seven schemes, as arrangements of three steps: split rows, run members, make a trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.validation.samples import Sample, Trial
from prospicio_cli.ensemble.validation.splitter import Splitter
from prospicio_cli.errors import InputError, listed
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.validation import (
    DEFAULT_FRACTIONS,
    REFITTING_SCHEMES,
    ValidationOptions,
)
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.base.labels import as_label
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import RowSplit


@dataclass(frozen=True, eq=False)
class SampleOrder:
    """Asks for one sample: the members' predictions of the test rows of these splits."""

    splits: Sequence[RowSplit]
    folds: Folds | None = None  # Over `rows`, if the splits are its folds.
    rows: Ints | None = None


@dataclass(frozen=True, eq=False)
class TrialPlan:
    trials: list[Trial]
    final: Sample  # What the final combiner is fitted on.
    checked: Sample | None = None  # What holds the trials' checking rows, if `final` does not.


# Takes orders, and the rows on which members are fitted to predict new data.
RunMembers = Callable[[Sequence[SampleOrder], Ints], list[Sample]]


def settle_scheme(asked: ValidationOptions, splitter: Splitter, *, refits: bool) -> str:
    """The scheme's name, once the options and the folds are known to suit it."""
    ordered, folds = splitter.is_ordered, splitter.folds
    scheme = asked.scheme or ("time" if ordered else "nested" if refits else "meta-kfold")
    faults = {
        f"refits the members, so it needs the command and its {option('models')}": scheme
        in REFITTING_SCHEMES
        and not refits,
        f"needs time folds ({option('time_fold')})": scheme == "time" and not ordered,
        "needs folds, one to a period": scheme == "period" and folds is None,
        "would fit on later time folds": scheme in ("meta-kfold", "period") and ordered,
        "cannot part repeated folds": scheme == "meta-holdout" and bool(folds and folds.per_repeat),
    }
    for fault in filter(faults.get, faults):
        raise InputError(
            f"{option('scheme', scheme)} {fault}.", fix="Choose another, or leave it out."
        )
    n_parts = len(DEFAULT_FRACTIONS.get(scheme, ()))
    only_with(option("fractions"), asked.fractions, "a holdout scheme", n_parts > 0)
    if asked.fractions and len(asked.fractions) != n_parts:
        raise InputError(
            f"{option('scheme', scheme)} has {n_parts} parts.",
            fix=f"Give as many {option('fractions')}.",
        )
    dealt = folds is None and (
        scheme in ("meta-kfold", "nested") or (refits and scheme != "holdout")
    )
    only_with(option("outer_folds"), asked.outer_folds, "a scheme that makes its own folds", dealt)
    chooses = (asked.grid or len(asked.meta) > 1) and (scheme == "holdout" or folds is None)
    inner = not ordered and bool(scheme in ("holdout-oof", "nested") or chooses)
    only_with(option("inner_folds"), asked.inner_folds, "a scheme that makes inner folds", inner)
    only_with(
        option("first_chunk"), asked.first_chunk, option("scheme", "time"), ordered and not n_parts
    )
    return scheme


def plan_on_predictions(
    scheme: str, oof: Sample, splitter: Splitter, asked: ValidationOptions
) -> TrialPlan:
    """Schemes B, C, F and G."""
    if scheme == "meta-holdout":
        fitting, checking = splitter.shares(oof.rows, asked.fractions or DEFAULT_FRACTIONS[scheme])
        trial = oof.trial(RowSplit(label="part 2", train=fitting, test=checking))
        if (given := splitter.folds) and given.known_from is not None:
            moment = int(given.of_row[checking].min())
            known = fitting[given.known_from[fitting] <= moment]
            trial = replace(trial, fitting=lambda: oof.take(known).as_known_at(moment))
        return TrialPlan([trial], oof)
    folds = oof.folds or splitter.new_folds(oof.rows, asked.outer_folds, stream=0)
    oof = oof if oof.folds else oof.with_folds(folds)
    splits = _from_first_chunk(splitter.splits(folds, oof.rows), folds, oof.rows, asked)
    return TrialPlan([oof.trial(split) for split in splits], oof)


def plan_with_members(
    scheme: str, rows: Ints, splitter: Splitter, asked: ValidationOptions, run: RunMembers
) -> TrialPlan:
    if scheme == "holdout":
        first, *later = splitter.shares(rows, asked.fractions or DEFAULT_FRACTIONS[scheme])
        split = RowSplit(label="part 1", train=first, test=np.sort(np.concatenate(later)))
        (final,) = run([SampleOrder([split])], first)
        return TrialPlan(
            [final.trial(RowSplit(label="part 3", train=later[0], test=later[1]))], final
        )

    folds = splitter.folds or splitter.new_folds(rows, asked.outer_folds, stream=0)
    whole = SampleOrder(splitter.splits(folds, rows), folds, rows)
    if not whole.splits:
        raise no_trials()
    if scheme not in REFITTING_SCHEMES:
        return plan_on_predictions(scheme, run([whole], rows)[0], splitter, asked)

    outer = _from_first_chunk(whole.splits, folds, rows, asked)
    if scheme == "holdout-oof":
        fitting, checking = splitter.shares(rows, asked.fractions or DEFAULT_FRACTIONS[scheme])
        outer = [RowSplit(label="part 2", train=fitting, test=checking)]
    orders, labels = [whole], []
    for split in outer:
        inner = splitter.new_folds(split.train, asked.inner_folds, stream=1)
        if splits := splitter.splits(inner, split.train, f"without {split.label}, "):
            orders += [SampleOrder(splits, inner, split.train), SampleOrder([split])]
            labels.append(split.label)
    final, *samples = run(orders, rows)
    sides = [lambda sample=sample: sample for sample in samples]
    # The outer folds of the other schemes are those of `final`, with the same predictions.
    checked = samples[-1] if scheme == "holdout-oof" and samples else None
    return TrialPlan(list(map(Trial, labels, sides[::2], sides[1::2])), final, checked)


def no_trials() -> InputError:
    return InputError(
        "There are too few folds to fit a combiner on some and check it on another.",
        fix=f"Use more folds, a smaller {option('gap')}, or {option('scheme', 'meta-holdout')}.",
    )


def _from_first_chunk(
    splits: Sequence[RowSplit], folds: Folds, rows: Ints, asked: ValidationOptions
) -> list[RowSplit]:
    if asked.first_chunk is None:
        return list(splits)
    if (label := as_label(asked.first_chunk)) not in folds.labels:
        raise InputError(
            f"{option('first_chunk')} {label!r} is not one of the time folds, "
            f"{listed(folds.labels)}.",
            fix="Give the label of the first time fold to check.",
        )
    chunks = folds.of_row[np.searchsorted(rows, [split.test[0] for split in splits])]
    return [
        s for s, chunk in zip(splits, chunks, strict=True) if chunk >= folds.labels.index(label)
    ]
