"""Matches class columns to the target's labels."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.spellings import FALSE_WORDS, NUMBER, TRUE_WORDS
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.labels import as_label

# mljar writes a class as its position and its label together.
_NUMBERED = re.compile(r"(.*?)(\d+)_for_(.+)")
_NEGATIVE = ("0", "no", "false")  # One class: a target of no and yes is read as 0 and 1.


def default_positive(labels: Collection[str]) -> str | None:
    """1, true or yes, if the other label is its opposite."""
    positive = [label for label in labels if label.casefold() in {"1", *TRUE_WORDS}]
    negative = [label for label in labels if label.casefold() in {"0", "-1", *FALSE_WORDS}]
    return positive[0] if len(positive) == 1 and len(negative) == len(labels) - 1 < 2 else None


def match_classes(
    tails: Sequence[str], labels: Sequence[str], layout: Layout
) -> dict[str, str] | None:
    """The tail that stands for each class, or None unless every label has one.

    The result also holds the other tails that share their prefix, which may be classes that never
    occur.
    """
    if layout.classes:
        given = {as_label(label): find_name(column, tails) for label, column in layout.classes}
        found = {label: tail for label, tail in given.items() if tail is not None}
        if len(set(found.values())) == len(given) and set(labels) <= set(found):
            return found
    numbered = [_NUMBERED.fullmatch(tail) for tail in tails]
    spellings = [[as_label(tail) for tail in tails]] + [
        [
            match[1] + match[part] if match else tail
            for match, tail in zip(numbered, tails, strict=True)
        ]
        for part in ((3, 2) if any(numbered) else ())
    ]
    for names in spellings:
        if matches := _after_prefixes(dict(zip(names, tails, strict=True)), labels, layout):
            if len(matches) > 1:
                raise InputError(
                    f"Class columns come with more than one prefix: {listed(matches)}.",
                    fix=f"Choose one with {option('class_prefix')}, or name columns as "
                    "MEMBER:CLASS.",
                )
            return next(iter(matches.values()))
    return None


def _after_prefixes(
    tail_of: dict[str, str], labels: Sequence[str], layout: Layout
) -> dict[str, dict[str, str]]:
    first = labels[0].casefold()
    prefixes = {
        name[: -len(first)] for name in tail_of if as_label(name).casefold().endswith(first)
    }
    # In sp10 and sp11, sp1 is no prefix of 0 and 1.
    prefixes = {
        prefix for prefix in prefixes if not (prefix[-1:] + first[:1]).isdigit() or not prefix
    }
    if layout.class_prefix is not None:
        prefixes = {layout.class_prefix}
    matches = {}
    for prefix in sorted(prefixes):
        rests = {
            as_label(name.removeprefix(prefix)): tail
            for name, tail in tail_of.items()
            if name.startswith(prefix)
        }
        spelt = {label if label in rests else find_name(label, rests): label for label in labels}
        if None not in spelt and len(spelt) == len(labels):
            matches[prefix] = {spelt.get(rest, rest): tail for rest, tail in rests.items()}
    return matches


def is_off_one(sums: Floats, n_classes: int) -> Bools:
    """Allows for probabilities that were rounded to two decimals."""
    return np.abs(sums - 1) > min(0.005 * n_classes, 0.05) + 1e-9


def names_probability_of(column: str, label: str) -> bool:
    """As prob_0, p0 and .pred_no do. A bare 0 is only what pandas calls a first column."""
    prefix = r"\.?(p|prob|proba|probability|pred|prediction|score|class)[-_.(\[ ]*"
    spellings = _NEGATIVE if label.casefold() in _NEGATIVE else (label,)
    patterns = (
        rf"({prefix}){'+' if NUMBER.fullmatch(one) else '*'}{re.escape(one)}[)\]]?"
        for one in spellings
    )
    return any(re.fullmatch(pattern, column, re.IGNORECASE) for pattern in patterns)
