"""The seven schemes, as arrangements of three steps: split rows, run members, make a trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.arrow import as_label
from prospicio_cli.settings import only_with
from prospicio_cli.settings.validation import DEFAULT_FRACTIONS, REFITTING_SCHEMES, Validation
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import RowSplit
from prospicio_cli.workflows.validation.parts import Divider, Part, Trial


@dataclass(frozen=True, eq=False)
class Order:
    """Asks for one part: the members' predictions of the test rows of these splits."""

    splits: Sequence[RowSplit]
    folds: Folds | None = None  # Over `rows`, if the splits are its folds.
    rows: Ints | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    trials: list[Trial]
    final: Part  # What the final combiner is fitted on.


# Takes orders, and the rows on which members are fitted to predict new data.
RunMembers = Callable[[Sequence[Order], Ints], list[Part]]


def settle_scheme(asked: Validation, divider: Divider, *, refits: bool) -> str:
    """The scheme's name, once the options and the folds are known to suit it."""
    ordered, folds = divider.is_ordered, divider.folds
    scheme = asked.scheme or ("time" if ordered else "nested" if refits else "meta-kfold")
    faults = {
        "refits the members, so it needs --models": scheme in REFITTING_SCHEMES and not refits,
        "needs time folds (--time-fold)": scheme == "time" and not ordered,
        "needs folds, one to a period": scheme == "period" and folds is None,
        "would fit on later time folds": scheme in ("meta-kfold", "period") and ordered,
        "cannot part repeated folds": scheme == "meta-holdout" and bool(folds and folds.per_repeat),
    }
    for fault in filter(faults.get, faults):
        raise InputError(f"--scheme {scheme} {fault}.", fix="Choose another, or leave it out.")
    n_parts = len(DEFAULT_FRACTIONS.get(scheme, ()))
    only_with("--fractions", asked.fractions, "a holdout scheme", n_parts > 0)
    if asked.fractions and len(asked.fractions) != n_parts:
        raise InputError(f"--scheme {scheme} has {n_parts} parts.", fix="Give as many --fractions.")
    dealt = folds is None and (
        scheme in ("meta-kfold", "nested") or (refits and scheme != "holdout")
    )
    only_with("--outer-folds", asked.outer_folds, "a scheme that makes its own folds", dealt)
    chooses = (asked.grid or len(asked.meta) > 1) and (scheme == "holdout" or folds is None)
    inner = not ordered and bool(scheme in ("holdout-oof", "nested") or chooses)
    only_with("--inner-folds", asked.inner_folds, "a scheme that makes inner folds", inner)
    only_with("--first-chunk", asked.first_chunk, "--scheme time", ordered and not n_parts)
    return scheme


def plan_on_predictions(scheme: str, oof: Part, divider: Divider, asked: Validation) -> Plan:
    """Schemes B, C, F and G."""
    if scheme == "meta-holdout":
        fitting, checking = divider.shares(oof.rows, asked.fractions or DEFAULT_FRACTIONS[scheme])
        return Plan([oof.trial(RowSplit(label="part 2", train=fitting, test=checking))], oof)
    folds = oof.folds or divider.new_folds(oof.rows, asked.outer_folds, stream=0)
    oof = oof if oof.folds else oof.with_folds(folds)
    splits = _from_first_chunk(divider.splits(folds, oof.rows), folds, oof.rows, asked)
    return Plan([oof.trial(split) for split in splits], oof)


def plan_with_members(
    scheme: str, rows: Ints, divider: Divider, asked: Validation, run: RunMembers
) -> Plan:
    if scheme == "holdout":
        first, *later = divider.shares(rows, asked.fractions or DEFAULT_FRACTIONS[scheme])
        split = RowSplit(label="part 1", train=first, test=np.sort(np.concatenate(later)))
        (final,) = run([Order([split])], first)
        return Plan([final.trial(RowSplit(label="part 3", train=later[0], test=later[1]))], final)

    folds = divider.folds or divider.new_folds(rows, asked.outer_folds, stream=0)
    whole = Order(divider.splits(folds, rows), folds, rows)
    if not whole.splits:
        raise no_trials()
    if scheme not in REFITTING_SCHEMES:
        return plan_on_predictions(scheme, run([whole], rows)[0], divider, asked)

    outer = _from_first_chunk(whole.splits, folds, rows, asked)
    if scheme == "holdout-oof":
        fitting, checking = divider.shares(rows, asked.fractions or DEFAULT_FRACTIONS[scheme])
        outer = [RowSplit(label="part 2", train=fitting, test=checking)]
    orders, labels = [whole], []
    for split in outer:
        inner = divider.new_folds(split.train, asked.inner_folds, stream=1)
        if splits := divider.splits(inner, split.train, f"without {split.label}, "):
            orders += [Order(splits, inner, split.train), Order([split])]
            labels.append(split.label)
    final, *parts = run(orders, rows)
    sides = [lambda part=part: part for part in parts]
    return Plan(list(map(Trial, labels, sides[::2], sides[1::2])), final)


def no_trials() -> InputError:
    return InputError(
        "There are too few folds to fit a combiner on some and check it on another.",
        fix="Use more folds, a smaller --gap, or --scheme meta-holdout.",
    )


def _from_first_chunk(
    splits: Sequence[RowSplit], folds: Folds, rows: Ints, asked: Validation
) -> list[RowSplit]:
    if asked.first_chunk is None:
        return list(splits)
    if (label := as_label(asked.first_chunk)) not in folds.labels:
        raise InputError(
            f"--first-chunk {label!r} is not one of the time folds, {listed(folds.labels)}.",
            fix="Give the label of the first time fold to check.",
        )
    chunks = folds.of_row[np.searchsorted(rows, [split.test[0] for split in splits])]
    return [
        s for s, chunk in zip(splits, chunks, strict=True) if chunk >= folds.labels.index(label)
    ]
