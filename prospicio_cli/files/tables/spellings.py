"""How gaps, truth values and numbers are spelt. Ids and members' names know none of these."""

import re
from collections.abc import Collection

TRUE_WORDS = frozenset({"true", "yes", "t", "y"})
FALSE_WORDS = frozenset({"false", "no", "f", "n"})
TRUTH_VALUES = dict.fromkeys(TRUE_WORDS, 1) | dict.fromkeys(FALSE_WORDS, 0)
# In a column of predictions, N and T are likelier to be a slip or a code than a vote.
VOTES = {"true": 1, "false": 0}
# A gap wherever it stands.
GAPS = frozenset({"", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})
# A gap among numbers, in any letter case. Among words, None and missing are ordinary labels.
GAPS_AMONG_NUMBERS = frozenset({*map(str.lower, GAPS), "none", "missing"})
NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)


def gaps_among(texts: Collection[str], *, are_numbered: bool = False) -> set[str]:
    """Those of a column's distinct texts that are gaps. are_numbered: as Fold1 and Fold2 are."""
    possible = {text for text in texts if text.lower() in GAPS_AMONG_NUMBERS}
    if are_numbered or possible <= GAPS:
        return possible
    others = [text for text in texts if text not in possible]
    return possible if others and all(map(_is_value, others)) else possible & GAPS


def _is_value(text: str) -> bool:
    return bool(NUMBER.fullmatch(text)) or text.lower() in TRUE_WORDS | FALSE_WORDS
