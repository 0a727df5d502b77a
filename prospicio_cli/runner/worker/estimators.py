"""Fits a Python estimator, and turns its answers into predictions."""

import inspect
from typing import Any, TypedDict

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.raw_data.table import FeatureTable, Outcome, TrainingData
from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.runner.worker.estimator_frames import (
    Coding,
    coded_frame,
    frame_coding,
    text_columns,
)
from prospicio_cli.runner.worker.estimator_loading import find_maker
from prospicio_cli.runner.worker.estimator_parts import (
    BOOSTERS,
    first_parts,
    is_classifier,
    library_of,
    parts,
)
from prospicio_cli.runner.worker.estimator_settings import configure
from prospicio_cli.runner.worker.estimator_weights import fit_weighted
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import as_label


class _Model(TypedDict):
    """For one response, or for all of them if the fit is joint."""

    estimator: Any  # None if the training rows hold one class, which most classifiers refuse.
    present: list[Floats]  # For a classifier, each response's distinct values in the training rows.
    labels: Any  # What the classifier of one response was told in place of those.


class FittedEstimator(TypedDict):
    """It is saved, so it holds no class of ours."""

    coding: Coding
    models: list[_Model]


def fit_estimator(
    member: Member, model: Estimator, train: TrainingData, seed: int
) -> FittedEstimator:
    maker, outcome = find_maker(member, model), train.outcome
    unused = [maker(**model.params)]
    boosters = set(map(library_of, first_parts(unused[0]))).intersection(BOOSTERS)
    as_category = (
        model.text == "category" if model.text else inspect.isclass(maker) or bool(boosters)
    )
    coding = frame_coding(train.table, boosters, as_category=as_category)
    known = coded_frame(train.table, coding)
    texts = [coding["names"].get(name, name) for name in text_columns(train.table)]

    def fresh() -> Any:
        estimator = unused.pop() if unused else maker(**model.params)
        configure(estimator, seed, member.threads, texts)
        return estimator

    def fitted(estimator: Any, target: Any) -> Any:
        if train.weight_columns:
            fit_weighted(estimator, known.copy(), target, train.sample_weights)
        else:
            estimator.fit(known.copy(), target)
        return estimator

    def of_one(estimator: Any, truth: Floats) -> _Model:
        if outcome.response != "multiclass" and not is_classifier(estimator):
            return _Model(estimator=fitted(estimator, truth.copy()), present=[], labels=None)
        present, codes = np.unique(truth, return_inverse=True)
        labels = _labels(estimator, present, outcome)
        estimator = fitted(estimator, labels[codes]) if present.size > 1 else None
        return _Model(estimator=estimator, present=[present], labels=labels)

    if model.joint and len(outcome.variables) > 1:
        estimator = fitted(fresh(), train.truth.T.astype(int if outcome.is_categorical else float))
        present = list(map(np.unique, train.truth)) if hasattr(estimator, "predict_proba") else []
        models = [_Model(estimator=estimator, present=present, labels=None)]
    else:
        models = [of_one(fresh(), truth) for truth in train.truth]
    return FittedEstimator(coding=coding, models=models)


def predict_fitted(fitted: FittedEstimator, test: FeatureTable, outcome: Outcome) -> Floats:
    """Shape (n_outputs, n_test_rows)."""
    new, models = coded_frame(test, fitted["coding"]), fitted["models"]
    if len(models) < len(outcome.variables):
        return _joint_predictions(models[0], new)
    return np.concatenate([_predictions(model, new.copy(), outcome) for model in models])


def _labels(estimator: Any, present: Floats, outcome: Outcome) -> Any:
    if "xgboost" in map(library_of, parts(estimator)):  # It takes no others.
        return np.arange(present.size)
    labels: Any = present.astype(int) if (present == np.floor(present)).all() else present
    if outcome.response == "multiclass":
        labels = np.array(outcome.classes, dtype=object)[labels]
        if all(c.lstrip("-").isdecimal() and str(int(c)) == c for c in outcome.classes):
            labels = labels.astype(int)
    return labels


def _predictions(model: _Model, new: Any, outcome: Outcome) -> Floats:
    """A classifier gives probabilities, or for a response that is a number, its expected value."""
    estimator = model["estimator"]
    if model["labels"] is None:
        return np.asarray(estimator.predict(new), float).reshape(1, -1)
    (present,) = model["present"]
    probabilities = (
        np.ones((1, len(new)))
        if estimator is None
        else _probabilities(estimator, new, model["labels"])
    )
    if outcome.response != "multiclass":
        return np.atleast_2d(present @ probabilities)
    every_class = np.zeros((len(outcome.classes), probabilities.shape[1]))
    every_class[present.astype(int)] = probabilities
    return every_class


def _probabilities(estimator: Any, new: Any, labels: Any) -> Floats:
    """Shape (n_labels, n_rows)."""
    position = {as_label(str(label)): index for index, label in enumerate(labels)}

    def positions(named: Any) -> list[int]:
        texts = [as_label(str(label)) for label in np.ravel(named)]
        if unknown := sorted(set(texts) - position.keys()):
            raise InputError(f"It predicted {listed(unknown, 3)}, which is no class of the target.")
        return [position[text] for text in texts]

    if not hasattr(estimator, "predict_proba"):
        chosen = np.array(positions(estimator.predict(new)))
        return np.eye(len(labels))[:, chosen]
    given = np.asarray(estimator.predict_proba(new), float)
    if given.ndim == 1 and len(labels) == 2:
        given = np.column_stack([1 - given, given])
    columns = positions(getattr(estimator, "classes_", np.sort(labels)))
    if given.ndim != 2 or given.shape[1] != len(columns):
        raise InputError(f"predict_proba gave shape {given.shape} for {len(columns)} classes.")
    probabilities = np.zeros((len(labels), len(given)))
    probabilities[columns] = given.T
    return probabilities


def _joint_predictions(model: _Model, new: Any) -> Floats:
    estimator = model["estimator"]
    if not hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict(new), float).T
    given = estimator.predict_proba(new)
    if not isinstance(given, list):  # One column for each binary response.
        return np.asarray(given, float).T
    return np.stack([p @ values for p, values in zip(given, model["present"], strict=True)])
