"""Columns of labels, as codes that do not depend on the order of the rows."""

from collections.abc import Sequence
from functools import partial

from prospicio_cli.ensemble.model.gaps import refuse_gaps
from prospicio_cli.errors import listed
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.journal import Journal
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.base.labels import in_order, natural_order


def sorted_labels(frame: Frame, column: str, *, natural: bool = False) -> tuple[Ints, list[str]]:
    """Each row's position in the column's sorted labels; -1 where it has none.

    natural: puts 2 before 10, which is slow for many labels and matters only if users see it.
    """
    codes, labels = frame.labels(column)
    return in_order(codes, labels, sorted(labels, key=natural_order if natural else None))


def required_labels(
    frame: Frame, column: str, what: str, *, natural: bool = False
) -> tuple[Ints, list[str]]:
    codes, labels = sorted_labels(frame, column, natural=natural)
    place = partial(frame.place, column)
    refuse_gaps(codes < 0, what, place, None, is_label=True, could_drop=False)
    return codes, labels


def warn_of_alike_labels(column: str, labels: Sequence[str], journal: Journal) -> None:
    """They may be meant to differ, as the genotypes Aa and AA are, so they stay apart."""
    alike: dict[str, list[str]] = {}
    for label in labels:
        alike.setdefault(label.casefold().lstrip("0"), []).append(label)
    if spellings := [label for own in alike.values() if own[1:] for label in own]:
        journal.warn(
            f"In {column!r}, {listed(spellings)} differ only in letter case or leading zeros, and "
            "are kept apart. Spell them alike if they are the same."
        )
