"""The features as the pandas data frames that estimators expect."""

import importlib
import re
from collections.abc import Collection
from functools import cache
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from prospicio_cli.files.raw_data.table import FeatureTable, number_table

_NO_TEXT = ""  # No feature has this level: it is read as missing.
_REFUSED_IN_NAMES = re.compile(r'[][{}<:,"]')


def _frame(table: FeatureTable) -> Any:
    frame = table.as_arrow().to_pandas(date_as_object=False, use_threads=False)
    return frame.reindex(range(len(table)))  # A table of no columns forgets its length.


class Coding(TypedDict):
    """How features become one estimator's frame. It is saved, so it holds no class of ours."""

    levels: dict[str, list[str]]  # Of the text columns that are categories.
    drops_unseen: bool  # Whether a level that the training rows lack becomes missing.
    filled: list[str]  # Text columns in which a missing value is a level.
    names: dict[str, str]  # Of columns whose own the estimator would refuse.


def text_columns(table: FeatureTable) -> list[str]:
    return [name for name, column in table.features.items() if column.type == pa.string()]


def frame_coding(train: FeatureTable, boosters: Collection[str], *, as_category: bool) -> Coding:
    """boosters: the libraries that get the frame as it is."""
    texts = text_columns(train)
    filled = texts if "catboost" in boosters else []
    levels = {
        name: sorted(train.features[name].unique().drop_null().to_pylist())
        + [_NO_TEXT] * bool(filled)
        for name in (texts if as_category else ())
    }
    names: dict[str, str] = {}
    taken = set(train.features)
    for name in train.features if {"lightgbm", "xgboost"} & set(boosters) else ():
        if (plain := _REFUSED_IN_NAMES.sub("_", name)) != name:
            while plain in taken:
                plain += "_"
            taken.add(plain)
            names[name] = plain
    return Coding(levels=levels, drops_unseen="xgboost" in boosters, filled=filled, names=names)


def coded_frame(table: FeatureTable, coding: Coding) -> Any:
    pandas: Any = importlib.import_module("pandas")
    frame = _frame(table)
    for name in coding["filled"]:
        frame[name] = frame[name].fillna(_NO_TEXT)
    for name, levels in coding["levels"].items():
        # Levels that only the new rows have come last, and the fit never learns of them.
        unseen = sorted(set(frame[name].dropna().unique()).difference(levels))
        frame[name] = pandas.Categorical(frame[name], levels + unseen)
        if coding["drops_unseen"]:
            frame[name] = frame[name].cat.set_categories(levels)
            if name in coding["filled"]:
                frame[name] = frame[name].fillna(_NO_TEXT)
    return frame.rename(columns=coding["names"]) if coding["names"] else frame


@cache
def warm_up(*, with_sklearn: bool) -> None:
    """Libraries import much on first use. Done before the fork, that is not paid in every task."""
    frame = _frame(number_table(["x"], np.zeros((1, 2))))
    if with_sklearn:
        importlib.import_module("sklearn.utils").check_array(frame)
