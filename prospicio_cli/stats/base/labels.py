"""When two labels are the same, and their order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from prospicio_cli.stats.arrays import Ints

_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0+")


def as_label(text: str) -> str:
    """The label that a text stands for. 1.0 is 1, since a gap turns integers into floats."""
    text = text if text.isascii() else unicodedata.normalize("NFC", text)  # One é, however typed.
    whole = text.endswith("0") and _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else text


def natural_order(text: str) -> tuple[float, list[str | int]]:
    """A sort key: numbers by value, and Fold2 before Fold10."""
    number = float(text) if re.fullmatch(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?", text) else float("inf")
    parts = re.split(r"([0-9]{1,30})", text)
    return number, [int(part) if odd % 2 else part for odd, part in enumerate(parts)]


def places_among(labels: Iterable[str], known: Sequence[str]) -> Ints:
    """Each label's position in `known`, as it is spelt or else as a label; -1 if it has none."""
    places = {as_label(label): place for place, label in enumerate(known)}
    places |= {label: place for place, label in enumerate(known)}
    found = (places.get(label, places.get(as_label(label), -1)) for label in labels)
    return np.fromiter(found, np.intp)


def in_order(codes: Ints, labels: Sequence[str], order: list[str]) -> tuple[Ints, list[str]]:
    """Positions in `labels` as positions in `order`, and that order. -1 stays, as a gap."""
    position = {label: place for place, label in enumerate(order)}
    return np.array([*(position.get(label, -1) for label in labels), -1])[codes], order
