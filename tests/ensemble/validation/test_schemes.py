"""Spies record which rows the members and the combiner see under each scheme."""

import json
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

ROWS = frozenset(range(48))
FOLDS = [frozenset(range(first, first + 12)) for first in range(0, 48, 12)]

# One member predicts a row's number, and one the set of rows that it was fitted on, as bits.
SPIES = """
import json, uuid
from pathlib import Path

class Row:
    def fit(self, x, y): return self
    def predict(self, x): return x["row"].to_numpy(float)

class Seen:
    def fit(self, x, y):
        self.bits = sum(2 ** int(row) for row in x["row"])
        return self
    def predict(self, x): return [float(self.bits)] * len(x)

class Combiner:
    def fit(self, x, y):
        self.record = {"fitted": x[["number", "seen"]].values.tolist(), "columns": list(x)}
        return self
    def predict(self, x):
        self.record["checked"] = x[["number", "seen"]].values.tolist()
        (Path(__file__).parent / f"{uuid.uuid4()}.spy").write_text(json.dumps(self.record))
        return x["number"].to_numpy(float)
"""
MODELS = """
[models.number]
estimator = "spies.py:Row"
[models.seen]
estimator = "spies.py:Seen"
[models.spy]
estimator = "spies.py:Combiner"
"""


@dataclass
class Sight:
    """For each row that the combiner was fitted or checked on, the rows its members had seen."""

    fitted: dict
    checked: dict
    columns: list


@pytest.fixture
def spy(cli, write):
    Path("spies.py").write_text(SPIES)
    Path("models.toml").write_text(MODELS)

    def decoded(pairs):
        return {int(row): frozenset(i for i in ROWS if int(bits) >> i & 1) for row, bits in pairs}

    def run(*options, fold="fold", **more):
        """The trials in order of their checked rows, and the final fit."""
        y = np.random.default_rng(0).normal(size=48)
        write("data.csv", {fold: np.arange(48) // 12} if fold else {}, row=range(48), y=y, **more)
        write("new.csv", row=[99])
        models = ["--models", "models.toml", "--meta", "spy", "--jobs", 1]
        cli("validate", "data.csv", *models, "--test", "new.csv", "--test-out", "out.csv", *options)
        records = [json.loads(path.read_text()) for path in Path().glob("*.spy")]
        sights = [Sight(decoded(r["fitted"]), decoded(r["checked"]), r["columns"]) for r in records]
        *trials, final = sorted(sights, key=lambda sight: min(sight.checked))
        assert list(final.checked) == [99]
        return trials, final

    return run


def out_of_fold(rows):
    return {row: ROWS - fold for fold in FOLDS for row in fold & rows}


def assert_out_of_fold_within(seen, part, k):
    assert seen.keys() == part
    folds = {part - rows for rows in seen.values()}
    assert len(folds) == k
    assert sorted(chain(*folds)) == sorted(part)
    assert all(rows <= part and row not in rows for row, rows in seen.items())


def assert_refitted_on_all(final):
    assert final.fitted == out_of_fold(ROWS)
    assert final.checked[99] == ROWS


def test_a_holdout(spy):
    (trial,), final = spy("--scheme", "A")
    (first,) = {*trial.fitted.values(), *trial.checked.values()}
    assert sorted([*first, *trial.fitted, *trial.checked]) == sorted(ROWS)
    assert (len(first), len(trial.fitted), len(trial.checked)) == (24, 12, 12)
    assert final.fitted == dict.fromkeys(ROWS - first, first)
    assert final.checked[99] == first


def test_b_meta_holdout(spy):
    (trial,), final = spy("--scheme", "meta-holdout", "--fractions", "0.625,0.375")
    assert (len(trial.fitted), len(trial.checked)) == (30, 18)
    assert trial.fitted | trial.checked == out_of_fold(ROWS)
    assert_refitted_on_all(final)


@pytest.mark.parametrize("scheme", ["C", "G"])
def test_c_meta_kfold_and_g_period(spy, scheme):
    trials, final = spy("--scheme", scheme)
    assert [trial.checked for trial in trials] == [out_of_fold(fold) for fold in FOLDS]
    assert [trial.fitted for trial in trials] == [out_of_fold(ROWS - fold) for fold in FOLDS]
    assert_refitted_on_all(final)


def test_d_holdout_oof(spy):
    (trial,), final = spy("--scheme", "D", "--passthrough")
    first = ROWS - trial.checked.keys()
    assert len(first) == 36
    assert set(trial.checked.values()) == {frozenset(first)}
    assert_out_of_fold_within(trial.fitted, frozenset(first), 5)
    assert trial.columns == ["number", "seen", "row"]
    assert_refitted_on_all(final)


def test_e_nested_is_the_default_with_models(spy):
    trials, final = spy("--inner-folds", 3)
    for trial, fold in zip(trials, FOLDS, strict=True):
        assert trial.checked == out_of_fold(fold)
        assert_out_of_fold_within(trial.fitted, ROWS - fold, 3)
        assert trial.columns == ["number", "seen"]
    assert_refitted_on_all(final)


def test_f_time_is_the_default_with_time_folds(spy):
    def forward(*chunks):
        return {row: frozenset(range(12 * chunk)) for chunk in chunks for row in FOLDS[chunk]}

    trials, final = spy(fold="time_fold")
    assert [trial.fitted for trial in trials] == [forward(1), forward(1, 2)]
    assert [trial.checked for trial in trials] == [forward(2), forward(3)]
    assert final.fitted == forward(1, 2, 3)


@pytest.mark.parametrize("scheme", "ABDEF")
def test_time_order_and_the_gap_hold_at_every_level(spy, scheme):
    trials, _ = spy("--scheme", scheme, "--gap", 1, fold=None, time_fold=np.arange(48) // 4)
    assert trials
    for trial in trials:
        assert max(trial.fitted) // 4 + 1 < min(trial.checked) // 4
        for row, seen in (trial.fitted | trial.checked).items():
            assert max(seen) // 4 + 1 < row // 4


@pytest.mark.parametrize("scheme", "ABCDE")
def test_no_group_is_on_both_sides_of_any_split(spy, scheme):
    def groups(rows):
        return {row % 8 for row in rows}

    trials, _ = spy("--scheme", scheme, fold=None, group=np.arange(48) % 8)
    assert trials
    for trial in trials:
        assert not groups(trial.fitted) & groups(trial.checked)
        for row, seen in (trial.fitted | trial.checked).items():
            assert row % 8 not in groups(seen)
