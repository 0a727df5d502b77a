"""Fits a Python estimator, and turns its answers into predictions."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.raw_data.table import FeatureTable, Outcome, TrainingData
from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.runner.worker.estimator_frames import frames
from prospicio_cli.runner.worker.estimator_loading import (
    find_maker,
    is_classifier,
    is_xgboost,
    last_step,
)
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import as_label


def predict_with_estimator(
    member: Member, model: Estimator, train: TrainingData, test: FeatureTable, seed: int
) -> Floats:
    """Shape (n_outputs, n_test_rows)."""
    maker, outcome = find_maker(member, model), train.outcome
    as_category = model.text == "category" if model.text else inspect.isclass(maker)
    known, new = frames(train.table, test, as_category=as_category)
    if as_category and is_xgboost(maker(**model.params)):
        for name in known.select_dtypes("category"):
            new[name] = new[name].cat.set_categories(known[name].cat.categories)

    def fresh() -> Any:
        estimator = maker(**model.params)
        if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
            unset = (name for name, value in estimator.get_params().items() if value is None)
            seeds = [name for name in unset if name.split("__")[-1] == "random_state"]
            estimator.set_params(**dict.fromkeys(seeds, seed))
        return estimator

    def fit(estimator: Any, target: Any) -> None:
        weights = {last_step(estimator)[0] + "sample_weight": train.sample_weights}
        estimator.fit(known.copy(), target, **(weights if train.weight_columns else {}))

    if model.joint and len(outcome.variables) > 1:
        fit(estimator := fresh(), train.truth.T.astype(int if outcome.is_categorical else float))
        return _joint_predictions(estimator, new, train)
    outputs = []
    for truth in train.truth:
        estimator = fresh()
        if outcome.response == "multiclass" or is_classifier(estimator):
            outputs.append(_classify(estimator, fit, new.copy(), truth, outcome))
        else:
            fit(estimator, truth.copy())
            outputs.append(np.asarray(estimator.predict(new.copy()), float).reshape(1, -1))
    return np.concatenate(outputs)


def _classify(
    estimator: Any, fit: Callable[[Any, Any], None], new: Any, truth: Floats, outcome: Outcome
) -> Floats:
    """Class probabilities, or for a response that is a number, its expected value."""
    present, codes = np.unique(truth, return_inverse=True)
    labels: Any = present.astype(int) if (present == np.floor(present)).all() else present
    if outcome.response == "multiclass":
        labels = np.array(outcome.classes, dtype=object)[labels]
        if all(c.lstrip("-").isdecimal() and str(int(c)) == c for c in outcome.classes):
            labels = labels.astype(int)
    if is_xgboost(estimator):
        labels = np.arange(present.size)
    if present.size == 1:  # Most classifiers refuse one class, and the answer is plain.
        probabilities = np.ones((1, len(new)))
    else:
        fit(estimator, labels[codes])
        probabilities = _probabilities(estimator, new, labels)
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


def _joint_predictions(estimator: Any, new: Any, train: TrainingData) -> Floats:
    if not hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict(new), float).T
    given = estimator.predict_proba(new)
    if not isinstance(given, list):  # One column for each binary response.
        return np.asarray(given, float).T
    return np.stack([p @ np.unique(truth) for p, truth in zip(given, train.truth, strict=True)])
