"""`--method auto` predicts well, never fails, and is honest about its own loss."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from accuracy import gains, results
from pytest import approx  # noqa: PT013
from scipy.special import expit, softmax
from scipy.stats import norm

import prospicio_cli as prospicio
from prospicio_cli.stats.base.responses import RESPONSES

LEVELS = [0.1, 0.5, 0.9]


def task(kind, n_rows, n_members, seed=0):
    """Members that are too timid, so that their mixture is not the best there is."""
    rng = np.random.default_rng(seed)
    signal = 1.5 * rng.normal(size=(n_rows, 3))
    seen = [0.5 * (signal + rng.normal(0, 1 + m % 3, (n_rows, 3))) for m in range(n_members)]
    y, options = signal[:, 0] + rng.normal(size=n_rows), {"response": kind}
    if kind == "binary":
        y, seen = 1 * (rng.logistic(size=n_rows) < 2 * signal[:, 0]), [expit(s[:, 0]) for s in seen]
    elif kind == "multiclass":
        y, seen = (
            (2 * signal + rng.gumbel(size=(n_rows, 3))).argmax(1),
            [softmax(s, 1) for s in seen],
        )
        options["classes"] = [0, 1, 2]
    elif kind == "count":
        y, seen = rng.poisson(np.exp(signal[:, 0] / 2)), [np.exp(s[:, 0] / 2) for s in seen]
    elif kind == "quantile":
        seen, options = [s[:, :1] + 0.3 * norm.ppf(LEVELS) for s in seen], {"levels": LEVELS}
    elif kind == "lpd":
        y, seen, options = None, [norm.logpdf(y, s[:, 0]) for s in seen], {"lpd": True}
    else:
        seen = [s[:, 0] for s in seen]
    return {f"m{m}": own for m, own in enumerate(seen)}, y, options


def rows_of(members, y, rows):
    return {name: own[rows] for name, own in members.items()}, None if y is None else y[rows]


def loss(kind, predicted, y):
    if kind == "quantile":
        return np.mean((y[:, None] - predicted) * (LEVELS - 1.0 * (y[:, None] < predicted)))
    return RESPONSES[kind].loss.pointwise(np.atleast_2d(predicted.T)[:, None], y).mean()


KINDS = ["binary", "multiclass", "continuous", "count", "quantile", "lpd"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS[:-1])
@pytest.mark.parametrize(("n_rows", "n_members"), [(150, 3), (150, 200), (5000, 3), (2000, 200)])
def test_it_beats_the_mixture_on_new_rows(kind, n_rows, n_members):
    n_members, lead = min(n_members, 20) if kind == "quantile" else n_members, 0
    for seed in range(6 if n_rows < 1000 else 1):
        members, y, options = task(kind, n_rows + 3000, n_members, seed)
        known, (new, truth) = (rows_of(members, y, s) for s in (slice(n_rows), slice(n_rows, None)))
        auto, plain = (prospicio.stack(*known, method=m, **options) for m in ("auto", "stack"))
        lead += loss(kind, plain.predict(new), truth) - loss(kind, auto.predict(new), truth)
    assert lead > 0
    assert sum(auto.weights.values()) == approx(1)
    assert min(auto.weights.values()) >= 0


def test_classes_may_come_in_another_order_but_levels_must_be_the_same():
    members, y, options = task("multiclass", 300, 3)
    fit = prospicio.stack(members, y, method="auto", **options)
    turned = {name: own[:, ::-1] for name, own in members.items()}
    assert fit.predict(turned, classes=[2, 1, 0]) == approx(fit.predict(members)[:, ::-1])
    scores = prospicio.score(turned, y, fit=fit, classes=[2, 1, 0], metric="log_loss").table
    assert scores[0]["value"] == approx(fit.loss)
    members, y, options = task("quantile", 300, 3)
    fit = prospicio.stack(members, y, method="auto", **options)
    with pytest.raises(prospicio.InputError, match="same classes or levels"):
        fit.predict(members, levels=[0.2, 0.5, 0.8])


@pytest.mark.parametrize("kind", KINDS)
def test_the_held_out_loss_includes_the_choosing(kind, tmp_path):
    """It is that of separate fits, each of which is saved and loaded before it predicts."""
    members, y, options = task(kind, 240, 4)
    folds, losses = np.arange(240) % 4, []
    options |= {"method": "auto"}
    for fold in range(4):
        fit = prospicio.stack(
            *rows_of(members, y, folds != fold), folds=folds[folds != fold], **options
        )
        fit.save(tmp_path / "fit.json")
        new, truth = rows_of(members, y, folds == fold)
        predicted = prospicio.load(tmp_path / "fit.json").predict(new)
        assert np.array_equal(predicted, fit.predict(new))
        losses.append(loss(kind, predicted, truth))
    found = prospicio.stack(members, y, folds=folds, **options)
    assert found.held_out["ensemble"] == approx(np.mean(losses), rel=1e-6)
    assert prospicio.validate(members, y, folds=folds, **options).held_out == approx(found.held_out)


def awkward(name):
    rng, n_rows = np.random.default_rng(0), 6 if name == "more members than rows" else 60
    y = np.arange(n_rows) % 2
    members = rng.random((n_rows, 40 if n_rows == 6 else 3))
    if name == "separable":
        members = 0.1 + 0.2 * members + 0.5 * y[:, None]
    elif name == "exact zeros":
        members = members.round()
    elif name == "twins":
        members[:, 1:] = members[:, :1]
    elif name == "constants":
        members[:] = [0.2, 0.4, 0.4]
    elif name == "one positive":
        y = 1 * (np.arange(n_rows) == 7)
    return members, y


@pytest.mark.parametrize("kind", ["binary", "continuous", "count", "multiclass"])
@pytest.mark.parametrize(
    "name",
    ["separable", "exact zeros", "twins", "constants", "one positive", "more members than rows"],
)
def test_it_never_fails(name, kind):
    members, y = awkward(name)
    named, options = {str(m): own for m, own in enumerate(members.T)}, {"response": kind}
    if kind == "multiclass":
        named = {m: np.column_stack([1 - own, own, 0 * own]) for m, own in named.items()}
        options["classes"] = [0, 1, 2]
    fit = prospicio.stack(
        named, y, folds=np.arange(y.size) % 3, method="auto", use=list(named), **options
    )
    assert np.isfinite([*fit.predict(named).ravel(), fit.held_out["ensemble"]]).all()


@pytest.mark.parametrize("kind", ["continuous", "count"])
def test_units_and_orders_change_nothing(kind):
    members, y, options = task(kind, 300, 5)
    options |= {"method": "auto"}
    order = np.random.default_rng(0).permutation(300)
    moved = {name: 1e6 * members[name] for name in reversed(members)}
    folds = np.arange(300) % 5
    expected = prospicio.stack(members, y, folds=folds, **options).predict(members)
    fit = prospicio.stack(*rows_of(moved, 1e6 * y, order), folds=folds[order], **options)
    assert fit.predict(moved) == approx(1e6 * expected, rel=1e-4, abs=1)


def test_later_periods_do_not_change_earlier_predictions():
    members, y, _ = task("continuous", 600, 4)
    period = np.arange(600) // 20
    found = [
        prospicio.validate(
            members, np.where(period >= 20, sign * y, y), time_folds=period, method="auto"
        )
        for sign in (1, -1)
    ]
    early = (period > 0) & (period <= 20)
    assert np.array_equal(found[0].predictions[early], found[1].predictions[early])


def test_it_chooses_on_whole_groups():
    """Each group has an offset of its own, which only a curved fit to that group could learn."""
    rng, group = np.random.default_rng(0), np.arange(600) % 12
    level, offset = np.linspace(-3, 3, 12)[group], rng.normal(size=12)[group]
    members = {name: level + rng.normal(0, 0.01, 600) for name in "ab"}
    y = level + offset + rng.normal(0, 0.1, 600)
    by_row, by_group = (prospicio.stack(members, y, method="auto", groups=g) for g in (None, group))
    assert by_group.loss > 1.1 * by_row.loss


def test_row_weights_decide_which_rows_matter():
    members, y, _ = task("continuous", 800, 3)
    matters = np.arange(800) % 2 == 0
    fit = prospicio.stack(
        members, y + 5 * ~matters, method="auto", row_weights=np.where(matters, 1, 1e-4)
    )
    assert np.mean(fit.predict(members) - y) == approx(0, abs=0.2)


def test_every_command_takes_its_fit(cli):
    members, y, _ = task("binary", 400, 4)
    (rows := pd.DataFrame(members | {"y": y, "fold": np.arange(400) % 5})).to_csv(
        "p.csv", index=False
    )
    found = cli.stack("p.csv", "--method", "auto")
    assert "regression" in found["description"]
    assert json.loads(Path("fit.json").read_text())["format_version"] == 2
    assert cli("weights", "fit.json").column("weight").sum() == approx(1)
    predicted = cli("predict", "fit.json", "p.csv").column("prediction")
    assert loss("binary", predicted, y) == approx(found["loss"])
    assert (cli("spread", "fit.json", "p.csv").column("sd") > 0).all()
    assert cli("score", "p.csv", "--fit", "fit.json").rows[0]["member"] == "ensemble"
    cli("report", "fit.json", "p.csv", "-o", "page.html")
    assert found["description"] in Path("page.html").read_text()
    rows.assign(m3=rows.m3.where(rows.index > 0)).to_csv("gap.csv", index=False)
    rescaled = cli("predict", "fit.json", "gap.csv", "--missing", "rescale").column("prediction")
    assert rescaled[1:] == approx(predicted[1:])
    assert rescaled[0] == approx(predicted[0], abs=0.2)


@pytest.mark.slow
def test_accuracy_and_intervals_on_the_arena(cases):
    table = results(cases / "arena")
    gain = gains(table)
    lead = gain["auto"] - gain["greedy_temperature"]
    assert gain["auto"].mean() >= 9
    assert (lead > 0).mean() >= 2 / 3
    assert lead.min() > -4
    assert 0.88 <= table["stack_coverage"].mean() <= 0.93
    assert table["stack_coverage"].min() >= 0.85
    assert (table["stack_score"] / table["interval_score"]).mean() <= 0.97


def rmse_of_both(members, y, new, truth, **options):
    fits = (
        prospicio.stack(members, y, folds=np.arange(400) % 5, method=m, **options)
        for m in ("auto", "stack")
    )
    return [np.sqrt(np.mean((fit.predict(new) - truth) ** 2, axis=0)) for fit in fits]


def test_responses_on_different_scales_each_keep_their_own(tmp_path):
    (small, u, _), (large, v, _) = task("continuous", 2000, 3), task("continuous", 2000, 3, 1)
    members = {name: np.column_stack([small[name], 1e4 * large[name] + 5e4]) for name in small}
    y = np.column_stack([u, 1e4 * v + 5e4])
    known, (new, truth) = rows_of(members, y, slice(400)), rows_of(members, y, slice(400, None))
    auto, plain = rmse_of_both(*known, new, truth)
    assert (auto < plain).all()
    (fit := prospicio.stack(*known, method="auto")).save(tmp_path / "fit.json")
    assert np.array_equal(prospicio.load(tmp_path / "fit.json").predict(new), fit.predict(new))


@pytest.mark.parametrize("is_wild", [lambda rows: rows >= 0, lambda rows: rows == 7])
def test_a_wild_member_or_cell_does_no_harm(is_wild):
    members, y, _ = task("continuous", 2000, 4)
    members["m3"] += 1e9 * np.random.default_rng(1).normal(size=2000) * is_wild(np.arange(2000))
    auto, plain = rmse_of_both(
        *rows_of(members, y, slice(400)), *rows_of(members, y, slice(400, None))
    )
    assert auto < 1.02 * plain


def test_amounts_that_were_never_negative_stay_so():
    """The best line through these outcomes goes below 0."""
    level, a, b = np.random.default_rng(0).random((3, 300))
    members = {"a": level + a / 20, "b": level + b / 20}
    fit = prospicio.stack(members, (10 * level - 4).clip(0), method="auto")
    assert 0 <= fit.predict(members).min() < 0.1


def test_shares_follow_the_influence_of_each_member():
    """Twice the first less the second is the target, and the third adds nothing to that."""
    y, shared, *own = np.random.default_rng(0).normal(size=(5, 400))
    members = {
        "once": y + shared + own[0] / 30,
        "twice": y + 2 * shared + own[1] / 30,
        "apart": y + own[2] / 1.5,
    }
    assert list(prospicio.stack(members, y, method="auto").weights.values()) == approx(
        [2 / 3, 1 / 3, 0], abs=0.04
    )
