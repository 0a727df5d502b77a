"""Matches class columns to the target's labels."""

import re
from collections.abc import Collection, Sequence

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.spellings import FALSE_WORDS, TRUE_WORDS
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.base.labels import as_label

# mljar writes a class as its position and its label together.
_NUMBERED = re.compile(r"(.*?)(\d+)_for_(.+)")


def default_positive(labels: Collection[str]) -> str | None:
    """1, true or yes, if the other label is its opposite."""
    positive = [label for label in labels if label.casefold() in {"1", *TRUE_WORDS}]
    negative = [label for label in labels if label.casefold() in {"0", "-1", *FALSE_WORDS}]
    return positive[0] if len(positive) == 1 and len(negative) == len(labels) - 1 < 2 else None


def match_classes(
    tails: Sequence[str], labels: Sequence[str], layout: Layout, *, others_ignored: bool
) -> dict[str, str] | None:
    """The tail that stands for each class, or None unless every label has one.

    The result also holds classes that have a column but never occur. With `others_ignored`, as in
    a long file, a column must show a prefix to count as such a class.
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
            ((prefix, found),) = matches.items()
            return (
                found if prefix or not others_ignored else {label: found[label] for label in labels}
            )
    return None


def _after_prefixes(
    tail_of: dict[str, str], labels: Sequence[str], layout: Layout
) -> dict[str, dict[str, str]]:
    first = labels[0].casefold()
    prefixes = {
        name[: -len(first)] for name in tail_of if as_label(name).casefold().endswith(first)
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
