"""Names cut to fit a picture, in such a way that they can still be told apart."""

import re
from collections import Counter
from collections.abc import Sequence

from rich.cells import chop_cells

from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.report.shared.text import one_line, width
from prospicio_cli.report.shared.wording import ranked

_CUT = "\N{HORIZONTAL ELLIPSIS}"
_WORD = re.compile(r"[^\s,;()\[\]{}/_]+")


def member_labels(fit: FitRecord) -> dict[str, str]:
    """The same in every picture."""
    names = [member.name for member in ranked(fit.overall)]
    return dict(zip(names, labels(names), strict=True))


def labels(names: Sequence[str], most: int = 28) -> list[str]:
    """A long name loses its middle, or if that is where it differs, the words that others share.

    Names that still look alike are numbered by their place.
    """
    whole = [one_line(name) for name in names]
    shown = [_without_middle(name, most) for name in whole]
    for short in [short for short, count in Counter(shown).items() if count > 1]:
        alike = {at: _WORD.findall(whole[at]) for at, one in enumerate(shown) if one == short}
        shared = set.intersection(*map(set, alike.values()))
        for at, words in alike.items():
            own = _without_middle(" ".join(w for w in words if w not in shared), most - 5)
            shown[at] = f"{chop_cells(whole[at], most - 1 - width(own))[0]}{_CUT}{own}"
    counts = Counter(shown)
    return [f"{one} #{at}" if counts[one] > 1 else one for at, one in enumerate(shown, 1)]


def _without_middle(name: str, most: int) -> str:
    if width(name) <= most:
        return name
    half = (most - 1) // 2
    return chop_cells(name, half)[0] + _CUT + chop_cells(name[::-1], half)[0][::-1]
