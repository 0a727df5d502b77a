"""Every way of passing predictions gives the same fit, and what is unclear is refused."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from api_data import MEMBERS, binary, classes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, mean_pinball_loss

import prospicio_cli as prospicio

TABLE = binary()
P, Y = TABLE[MEMBERS], TABLE["y"]
FORMS = {
    "mapping": lambda t: {name: t[name].to_numpy() for name in t},
    "mapping of lists": lambda t: t.to_dict("list"),
    "mapping of series": lambda t: dict(t.items()),
    "mapping of columns": lambda t: {name: t[[name]].to_numpy() for name in t},
    "pandas, nullable": lambda t: t.convert_dtypes(),
    "pandas, objects": lambda t: t.astype(object),
    "polars": pl.from_pandas,
    "arrow": lambda t: pa.concat_tables(
        map(pa.table, (t[:7].to_dict("list"), t[7:].to_dict("list")))
    ),
    "arrow batch": lambda t: pa.record_batch(t.to_dict("list")),
}
VECTORS = [list, np.array, pl.Series, pa.array, lambda v: np.array(v)[:, None], pd.DataFrame]


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_predictions_and_names_in_any_order(form):
    expected = prospicio.stack(P, Y)
    fit = prospicio.stack(FORMS[form](P), Y)
    assert fit.weights == expected.weights
    blend = P.to_numpy() @ list(fit.weights.values())
    assert_allclose(fit.predict(FORMS[form](P[MEMBERS[::-1]])), blend, rtol=1e-14)


@pytest.mark.parametrize("form", VECTORS)
@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes"), (0.0, 1.0)], ids=str)
def test_forms_of_targets_and_folds(form, labels):
    fit = prospicio.stack(P, form([labels[y] for y in Y]), folds=form(TABLE["fold"].tolist()))
    assert fit.held_out == prospicio.stack(TABLE).held_out


def test_a_bare_array_goes_by_position_and_is_never_written_to():
    values = P.to_numpy().copy()
    values[3, 0] = np.nan
    before = values.copy()
    fit = prospicio.stack(values, Y.to_numpy(), missing="drop-rows")
    assert list(fit.weights) == ["0", "1", "2"]
    assert fit.warnings == ["Left out 1 row without a member's prediction."]
    assert fit.warnings[0] in repr(fit)
    with pytest.warns(prospicio.ProspicioWarning, match="Left out 1 row"):
        blend = fit.predict(values, missing="drop-rows")
    assert_allclose(blend, values @ list(fit.weights.values()))
    with pytest.warns(prospicio.ProspicioWarning, match="'0'"):
        fit.predict(values, missing="drop-members")
    assert_array_equal(values, before)
    masked = np.ma.masked_invalid(values)
    masked.data[3, 0] = 0.5
    assert prospicio.stack(masked, Y, missing="drop-rows").weights == fit.weights
    fewer = prospicio.stack(P.to_numpy(), Y, drop="1")
    assert_array_equal(fewer.predict(P.to_numpy()), fewer.predict(P.to_numpy()[:, [0, 2]]))


@pytest.mark.parametrize(
    "labels", [["c10", "c2", "c9"], [2, 9, 10], ["10", "2", "9"], ["sick", "well"]], ids=str
)
def test_class_columns_keep_scikit_learns_order(labels, tmp_path):
    members, target = classes(labels)
    prospicio.stack(members, target).save(tmp_path / "fit.json")
    fit = prospicio.load(tmp_path / "fit.json")
    blend = sum(weight * members[name] for name, weight in fit.weights.items())
    assert fit.outputs == list(map(str, labels))
    assert_allclose(fit.predict(members), blend)
    assert fit.loss == pytest.approx(log_loss(target, blend))
    backward = {name: own[:, ::-1] for name, own in members.items()}
    stated = prospicio.stack(backward, target, classes=labels[::-1])
    assert_allclose(stated.predict(backward), blend[:, ::-1])
    named = {name: pd.DataFrame(own, columns=labels[::-1]) for name, own in backward.items()}
    for table in (named, pd.concat(named, axis=1)):
        assert_allclose(fit.predict(table), blend)


def test_two_columns_of_predict_proba_are_a_binary_response():
    both = {name: np.column_stack([1 - P[name], P[name]]) for name in MEMBERS}
    fit = prospicio.stack(both, Y)
    assert (fit.response, fit.outputs) == ("binary", ["1"])
    assert_array_equal(fit.predict(both), prospicio.stack(P, Y).predict(P))
    flipped = prospicio.stack(both, np.where(Y, "well", "ill"), positive="ill")
    assert_allclose(flipped.predict(both), 1 - fit.predict(both), atol=1e-6)


def test_quantiles_several_responses_and_log_densities():
    rng, levels = np.random.default_rng(0), [0.1, 0.5, 0.9]
    y = rng.normal(size=200)
    members = {m: (y + rng.normal(size=200))[:, None] + [-1.3, 0, 1.3] for m in MEMBERS}
    fit = prospicio.stack(members, y, levels=levels)
    losses = [
        mean_pinball_loss(y, q, alpha=a)
        for q, a in zip(fit.predict(members).T, levels, strict=True)
    ]
    assert fit.loss == pytest.approx(np.mean(losses))
    targets = pd.DataFrame({"oak": y, "ash": -y, "elm": 2 * y})
    members = {m: targets.to_numpy() + rng.normal(size=(200, 3)) for m in MEMBERS}
    fit = prospicio.stack(members, targets, by="variable")
    assert fit.outputs == list(fit.summary()["groups"]) == ["oak", "ash", "elm"]
    assert fit.loss == pytest.approx(np.mean((fit.predict(members) - targets.to_numpy()) ** 2))
    fit = prospicio.stack(np.log(P), lpd=True)
    assert fit.loss == pytest.approx(-np.log(P.to_numpy() @ list(fit.weights.values())).mean())


@given(seed=st.integers(0, 2**32))
def test_pandas_indexes_are_aligned(seed):
    table = TABLE[:60].set_axis([f"row {number}" for number in range(60)])
    rng = np.random.default_rng(seed)
    shuffled = {name: own.sample(frac=1, random_state=rng) for name, own in table.items()}
    members = {"glm": table["glm"], "forest": shuffled["forest"], "knn": shuffled["knn"]}
    more = pd.concat([shuffled["y"], pd.Series({"another row": 1})])
    fit = prospicio.stack(members, more, folds=shuffled["fold"])
    assert fit.summary() == prospicio.stack(table).summary()
    assert_array_equal(fit.predict(members), fit.predict(table))


NAMED = TABLE.set_axis(TABLE.index + 1000)
FIT = prospicio.stack(P, Y)
REFUSED = {
    "only count": lambda: prospicio.stack(P, Y[::-1]),
    "lacks the label": lambda: prospicio.stack(NAMED[MEMBERS], NAMED["y"][1:]),
    "labels repeat": lambda: prospicio.stack(NAMED[MEMBERS], NAMED["y"].set_axis([1000] * 300)),
    "which it follows": lambda: prospicio.stack(
        NAMED[MEMBERS], NAMED["y"][::-1], folds=[1, 2] * 150
    ),
    "299 rows": lambda: prospicio.stack(P.to_numpy(), Y.to_numpy()[1:]),
    "3 dimensions": lambda: prospicio.stack(np.zeros((300, 2, 2)), Y),
    "0 dimensions": lambda: prospicio.stack("oof.csv"),
    "is empty": lambda: prospicio.stack({}, Y),
    "cannot be read": lambda: prospicio.stack([[1, 2], [3]], [0, 1]),
    "no target": lambda: prospicio.stack(P),
    "two members": lambda: prospicio.stack(P["glm"], Y),
    "more than one column": lambda: prospicio.stack(P.set_axis(["a", "a", "b"], axis=1), Y),
    "differs from the column 'y'": lambda: prospicio.stack(TABLE, 1 - Y.to_numpy()),
    "equals the target": lambda: prospicio.stack(P.assign(copy=Y), Y),
    r"outside \[0, 1\]": lambda: prospicio.stack(P * 2, Y, response="binary"),
    "`missing='drop-rows'`": lambda: prospicio.stack(P.mask(P > 0.9), Y),
    "`positive`": lambda: prospicio.stack(P, np.where(Y, "ill", "well")),
    "negative or infinite": lambda: prospicio.stack(P, Y, row_weights=-np.ones(300)),
    "`classes` or `levels`": lambda: prospicio.stack({m: np.ones((300, 3)) for m in MEMBERS}, Y),
    "that rise": lambda: prospicio.stack(
        {m: np.ones((300, 2)) for m in MEMBERS}, Y, levels=[0.9, 0.1]
    ),
    "Did you mean `row_weights`": lambda: prospicio.stack(P, Y, row_weight=Y),
    "not one of the methods": lambda: prospicio.stack(P, Y, method="best"),
    "without `method='weighted'`": lambda: prospicio.stack(P, Y, decay=2),
    "`bag=0` is out of range": lambda: prospicio.stack(P, Y, bag=0),
    "`bag=2.5` is not valid": lambda: prospicio.stack(P, Y, bag=2.5),
    "`jobs=0`": lambda: prospicio.stack(P, Y, jobs=0),
    "without `time_folds`": lambda: prospicio.stack(P, Y, gap=1),
    "needs a covariate": lambda: prospicio.hstack(P, Y),
    "`partial_pooling`": lambda: prospicio.hstack(TABLE, discrete="fold", tau_mu_global=2),
    "`scheme='Z'`": lambda: prospicio.validate(P, Y, scheme="Z"),
    "cannot vary": lambda: prospicio.validate(P, Y, grid={"seed": [1, 2]}),
    "without names": lambda: FIT.predict(P.to_numpy()[:, :2]),
    "The fit needs 'glm'": lambda: FIT.predict(P.drop(columns="glm")),
    "not a probability": lambda: FIT.predict(P * 100),
    "`alpha=2`": lambda: FIT.spread(P, alpha=2),
    "do not vary": lambda: FIT.weights_at(P),
    "cannot be written": lambda: FIT.save("/no/such/folder/fit.json"),
    "names a table": lambda: FIT.save("fit.csv"),
    "No such file": lambda: prospicio.load("absent.json"),
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals_name_the_cause_and_no_flag(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(prospicio.InputError, match=words) as caught:
        REFUSED[words]()
    assert not re.search(r"(^|\s)--?[a-z]", str(caught.value))


def test_an_unproven_optimum_is_our_error_too():
    with pytest.raises(prospicio.UntrustedError, match="`max_steps`"):
        prospicio.stack(P, Y, max_steps=0)
