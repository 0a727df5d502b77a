"""scikit-learn's wrappers and the boosters, against the same models fitted by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oof_members import OOF, models
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from prospicio_cli.runner.worker.pickles import load_fits

IMPORTS = """
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
def piped(model): return make_pipeline(FunctionTransformer(), model)
"""
BOOSTERS = {
    "lightgbm": ("LGBMClassifier", {"n_estimators": 8, "colsample_bytree": 0.7, "verbose": -1}),
    "xgboost": ("XGBClassifier", {"n_estimators": 8, "subsample": 0.7}),
    "catboost": ("CatBoostClassifier", {"iterations": 8, "verbose": 0}),
}


def made_by(expression, imports="", **more):
    Path("own.py").write_text(f"{IMPORTS}{imports}\ndef make(): return {expression}")
    models(a={"estimator": "own:make", **more})


@pytest.fixture
def data(cli):
    rng = np.random.default_rng(0)
    x, soil = rng.normal(size=300), rng.choice(["clay", "sand", "peat", None], 300)
    y = np.digitize(x + (soil == "clay") + rng.normal(size=300) / 2, [0, 1])
    columns = {
        "x": x,
        "soil": soil,
        "w": rng.integers(1, 9, 300),
        "y": y,
        "fold": np.arange(300) % 2,
    }
    (frame := pd.DataFrame(columns)).to_parquet("data.parquet")
    frame.to_csv("data.csv", index=False)
    return frame


def predicted(cli, *options):
    cli(*OOF, *options, "-o", "oof.parquet")
    return pd.read_parquet("oof.parquet").filter(regex="^a:").to_numpy()


def test_a_search_over_a_classifier_without_probabilities_is_a_classifier(cli, data):
    made_by("GridSearchCV(SVC(), {'C': [1, 2]})", features=["x"])
    assert cli(*OOF, "-o", "oof.csv", "--json").json["response"] == "multiclass"


@pytest.mark.parametrize(
    ("expression", "by_hand"),
    [
        (
            "CalibratedClassifierCV(piped(LogisticRegression()))",
            CalibratedClassifierCV(LogisticRegression()),
        ),
        (
            "GridSearchCV(piped(piped(LogisticRegression())), {})",
            GridSearchCV(LogisticRegression(), {}),
        ),
        (
            "VotingClassifier([('a', piped(LogisticRegression()))], voting='soft')",
            LogisticRegression(),
        ),
    ],
)
def test_weights_reach_a_pipeline_inside_a_wrapper(cli, data, expression, by_hand):
    made_by(expression, features=["x"])
    known, new = data[data.fold == 0], data[data.fold == 1]
    by_hand.fit(known[["x"]], known.y, sample_weight=known.w / known.w.mean())
    ours = predicted(cli, "--row-weight", "w", "--save-members", "members")
    assert_allclose(ours[new.index], by_hand.predict_proba(new[["x"]]), atol=1e-6)


@pytest.mark.parametrize(
    ("expression", "naming"),
    [
        ("CalibratedClassifierCV(piped(KNeighborsClassifier()))", "KNeighborsClassifier"),
        ("GridSearchCV(piped(SVC()), {'svc': [KNeighborsClassifier()]})", "KNeighborsClassifier"),
        ("OneVsRestClassifier(LogisticRegression())", "OneVsRestClassifier"),
    ],
)
def test_a_weight_that_cannot_reach_the_model_is_refused_before_any_task(
    cli, data, expression, naming
):
    made_by(expression, features=["x"])
    cli.refuses(*OOF, "--row-weight", "w", naming=f"{naming} takes no sample_weight")
    assert not list(Path().rglob("*.log"))


@pytest.mark.parametrize("library", BOOSTERS)
def test_a_booster_gets_text_weights_and_the_seed_and_leaves_no_litter(cli, data, library):
    module, (name, params) = pytest.importorskip(library), BOOSTERS[library]
    models(a={"estimator": f"{library}.{name}", "params": params})
    ours = predicted(cli, "--row-weight", "w", "--seed", 7)
    assert {p.name for p in Path().iterdir()} <= {
        "data.csv",
        "data.parquet",
        "models.toml",
        "oof.parquet",
        ".prospicio-work",
    }
    more = {
        "xgboost": {"enable_categorical": True},
        "catboost": {"cat_features": ["soil"], "allow_writing_files": False},
    }.get(library, {})
    features = (
        data[["x", "soil"]]
        .fillna("" if library == "catboost" else np.nan)
        .astype({"soil": "category"})
    )
    known, weights = data.fold == 0, data.w[data.fold == 0]
    by_hand = getattr(module, name)(**params, **more, random_state=7)
    by_hand.fit(features[known], data.y[known], sample_weight=weights / weights.mean())
    assert_allclose(ours[~known], by_hand.predict_proba(features[~known]), atol=1e-6)
    assert not np.allclose(ours, predicted(cli, "--row-weight", "w", "--seed", 8))


@pytest.mark.parametrize("library", BOOSTERS)
def test_a_booster_in_a_search_takes_words_and_our_own_column_names(cli, data, library):
    pytest.importorskip(library)
    name, params = BOOSTERS[library]
    data["y"] = np.array(["low", "mid", "top"])[data.y]
    data.loc[1, "soil"] = "unseen"
    data.rename(columns={"x": "glm:low", "w": "glm[low]", "soil": "a<b"}).to_csv(
        "data.csv", index=False
    )
    made_by(
        f"GridSearchCV({library}.{name}(**{params}), {{}}, cv=2, error_score='raise')",
        f"import {library}",
    )
    assert (
        predicted(cli).argmax(axis=1) == np.unique(data.y, return_inverse=True)[1]
    ).mean() > 0.55


@pytest.mark.parametrize("library", BOOSTERS)
def test_a_booster_gets_its_threads_and_is_saved(cli, data, library):
    pytest.importorskip(library)
    name, params = BOOSTERS[library]
    member = {"estimator": f"{library}.{name}", "params": params, "threads": 2}
    models(a=member, b=member | {"bag": 2})
    cli(
        *OOF,
        "--save-members",
        "kept",
        "-o",
        "oof.csv",
        "--test",
        "data.parquet",
        "--test-out",
        "test.csv",
    )
    cli("stack", "oof.csv", "--method", "mean", "-o", "fit.json")
    assert (
        cli("predict", "fit.json", "data.parquet", "--members", "kept").out
        == cli("predict", "fit.json", "test.csv").out
    )
    (fit,) = load_fits(next(Path("kept").glob("*/1-a.model")))
    given = fit["models"][0]["estimator"].get_params()
    assert given["thread_count" if library == "catboost" else "n_jobs"] == 2
    assert library in Path("kept/members.json").read_text()


def test_text_as_strings_is_refused_where_it_cannot_work(cli, data):
    models(a={"estimator": "lightgbm.LGBMClassifier", "text": "string"})
    cli.refuses(*OOF, naming="only as categories")


def test_the_target_in_other_words_is_refused(cli, data):
    data.assign(grade=np.array(["c", "a", "b"])[data.y]).to_csv("data.csv", index=False)
    models(a={"estimator": "lightgbm.LGBMClassifier"})
    cli.refuses(*OOF, naming="'grade' is the target in other words")
