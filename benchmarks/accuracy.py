"""Test loss of our combiners beside the usual alternatives, on public data over repeated splits.

Every method combines the same out-of-fold predictions. scikit-learn's stacker is its default final
estimator fitted on them, which is what StackingRegressor and StackingClassifier do.
"""

import contextlib
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, linear_model, neighbors, svm
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.model_selection import cross_val_predict as predict_folds
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels import datasets as statsmodels_data

from prospicio_cli.cli.app import run

SPLITS = 10
MOST_ROWS = 2000
METHODS = ("stack", "grid", "best member", "mean", "scikit-learn")
CASES = Path(os.environ.get("PROSPICIO_CASES", Path(__file__).parents[2] / "shared" / "cases"))


def data_sets():
    """Name, features, target, and whether the target is a class."""
    yield "diabetes", *datasets.load_diabetes(return_X_y=True), False
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True), True
    yield "wine", *datasets.load_wine(return_X_y=True), True
    yield "digits", *datasets.load_digits(return_X_y=True), True
    for name, target, is_class in (
        ("anes96", "vote", True),
        ("randhie", "mdvis", False),
        ("fair", "affairs", False),
    ):
        table = getattr(statsmodels_data, name).load_pandas().data
        table = table.sample(min(MOST_ROWS, len(table)), random_state=0)
        yield name, table.drop(columns=target).to_numpy(), table[target].to_numpy(), is_class
    if (path := CASES / "wells" / "wells.csv").exists():
        table = pd.read_csv(path)
        yield "wells", table.drop(columns="switched").to_numpy(), table["switched"].to_numpy(), True


def members(is_class):
    trees = {"n_estimators": 60, "min_samples_leaf": 3, "random_state": 0}
    boosting = {"max_iter": 30, "max_depth": 3, "random_state": 0}
    models = (
        [
            linear_model.LogisticRegression(max_iter=1000),
            ensemble.RandomForestClassifier(**trees),
            ensemble.HistGradientBoostingClassifier(**boosting),
            neighbors.KNeighborsClassifier(15),
            GaussianNB(),
        ]
        if is_class
        else [
            linear_model.Ridge(),
            ensemble.RandomForestRegressor(**trees),
            ensemble.HistGradientBoostingRegressor(**boosting),
            neighbors.KNeighborsRegressor(15),
            svm.SVR(),
        ]
    )
    return [make_pipeline(StandardScaler(), model) for model in models]


def loss(predicted, y, is_class):
    if is_class:
        return -np.log(predicted[np.arange(y.size), y].clip(1e-7, 1 - 1e-7)).mean()
    return np.mean((predicted[:, 0] - y) ** 2)


def ours(command, folder, is_class):
    fit, out = str(folder / "fit.json"), str(folder / "out.csv")
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as log,
    ):
        assert run([*command, str(folder / "oof.csv"), "-o", fit]) == 0, log.getvalue()
        assert run(["predict", fit, str(folder / "test.csv"), "-o", out]) == 0, log.getvalue()
    predicted = pd.read_csv(out).to_numpy()[:, 1:]
    return (
        np.hstack([1 - predicted, predicted]) if is_class and predicted.shape[1] == 1 else predicted
    )


def one_split(x, y, is_class, seed, folder):
    x, x_test, y, y_test = train_test_split(
        x, y, random_state=seed, stratify=y if is_class else None
    )
    splits = list(
        (StratifiedKFold if is_class else KFold)(5, shuffle=True, random_state=seed).split(x, y)
    )
    fold = sum(number * np.isin(np.arange(y.size), test) for number, (_, test) in enumerate(splits))
    call, models = "predict_proba" if is_class else "predict", members(is_class)
    oof = [predict_folds(m, x, y, cv=splits, method=call).reshape(y.size, -1) for m in models]
    test = [getattr(m.fit(x, y), call)(x_test).reshape(y_test.size, -1) for m in models]
    width = oof[0].shape[1]
    names = [f"m{m}:{k}" if is_class else f"m{m}" for m in range(len(oof)) for k in range(width)]
    pd.DataFrame(np.hstack(oof), columns=names).assign(y=y, fold=fold).to_csv(folder / "oof.csv")
    pd.DataFrame(np.hstack(test), columns=names).to_csv(folder / "test.csv")
    final = linear_model.LogisticRegression(max_iter=1000) if is_class else linear_model.RidgeCV()
    seen, unseen = (np.hstack([p[:, width == 2 :] for p in side]) for side in (oof, test))
    grid = [
        "--grid",
        "penalty=0.001,0.01,0.1,1",
        "--grid",
        "method=stack,linear",
    ]
    predictions = [
        ours(["stack"], folder, is_class),
        ours(["validate", *grid], folder, is_class),
        test[np.argmin([loss(p, y, is_class) for p in oof])],
        np.mean(test, axis=0),
        getattr(final.fit(seen, y), call)(unseen).reshape(y_test.size, -1),
    ]
    return [loss(predicted, y_test, is_class) for predicted in predictions]


def rows(folder):
    yield f"\n| Data | Standard error | {' | '.join(METHODS)} |\n|{'---|' * (len(METHODS) + 2)}"
    for name, x, y, is_class in data_sets():
        y = y.astype(int) if is_class else y
        losses = np.array([one_split(x, y, is_class, seed, folder) for seed in range(SPLITS)])
        means = losses.mean(axis=0)
        error = losses[:, means.argmin()].std(ddof=1) / np.sqrt(SPLITS)
        cells = [f"**{m:.4g}**" if m <= means.min() + error else f"{m:.4g}" for m in means]
        yield f"| {name} | {error:.2g} | {' | '.join(cells)} |"
