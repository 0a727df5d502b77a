"""When two labels are the same, and their order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from prospicio_cli.stats.arrays import Ints

_LEVEL = re.compile(r"[^\d.,]*(\d*[.,]\d+(e-\d+)?|\d+e-\d+)")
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


def level_named(text: str) -> float | None:
    """The quantile level in 0.1, 0.100 or q0.1."""
    match = _LEVEL.fullmatch(text)
    # Levels that were float32, or made by adding 0.05 again and again, end in stray digits.
    level = round(float(match[1].replace(",", ".")), 7) if match else 0
    return level if 0 < level < 1 else None
