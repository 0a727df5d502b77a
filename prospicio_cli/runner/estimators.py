"""Fits a Python estimator. Only the processes that run tasks import the user's code."""

import importlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.columns import as_label
from prospicio_cli.files.data import Data, Outcome, Table, number_table
from prospicio_cli.files.member_code import is_installed
from prospicio_cli.files.members import Estimator, Member
from prospicio_cli.stats.arrays import Floats


def _maker(member: Member, model: Estimator) -> Callable[..., Any]:
    folder, name = member.folder, model.module
    if name.endswith(".py"):
        folder, name = (folder / name).parent, (folder / name).stem
        loaded = getattr(sys.modules.get(name), "__file__", None)
        if loaded and not (folder / f"{name}.py").samefile(loaded):
            raise InputError(f"another module is already called {name!r}, so rename the file")
    if not all(map(is_installed, member.files)):
        # Cached bytecode is judged by size and whole seconds, so it can outlive a quick edit.
        sys.dont_write_bytecode = True
    if sys.path[0] != str(folder):
        sys.path.insert(0, str(folder))
    maker: Any = reduce(getattr, model.attribute.split("."), importlib.import_module(name))
    return maker  # type: ignore[no-any-return]


def _last_step(estimator: Any) -> tuple[str, Any]:
    """A pipeline's final estimator, and the prefix that routes arguments to it."""
    prefix = ""
    while getattr(estimator, "steps", None):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _is_classifier(estimator: Any) -> bool:
    last = _last_step(estimator)[1]
    if hasattr(last, "predict_proba") or getattr(last, "_estimator_type", None) == "classifier":
        return True
    return any(base.__name__ == "ClassifierMixin" for base in type(last).__mro__)


def _is_xgboost(estimator: Any) -> bool:
    """It refuses levels that it was not fitted on, and class labels other than 0, 1, 2..."""
    return type(_last_step(estimator)[1]).__module__.partition(".")[0] == "xgboost"


def examine(member: Member, model: Estimator, *, has_weights: bool) -> bool:
    """Whether it is a classifier. Raises whatever would stop every one of its tasks."""
    estimator = _maker(member, model)(**model.params)
    _warm_up(with_sklearn="sklearn" in sys.modules)
    predicts = hasattr(estimator, "predict") or hasattr(estimator, "predict_proba")
    if not (hasattr(estimator, "fit") and predicts):
        raise InputError(f"{type(estimator).__name__} lacks fit, or predict and predict_proba")
    last = _last_step(estimator)[1]
    if type(last).__module__.startswith("sklearn.") and hasattr(last, "_parameter_constraints"):
        last._validate_params()  # scikit-learn would otherwise wait for the first fit.
    if has_weights and member.weighted:
        accepted = inspect.signature(last.fit).parameters
        if "sample_weight" not in accepted and all(
            parameter.kind != parameter.VAR_KEYWORD for parameter in accepted.values()
        ):
            raise InputError("its fit takes no sample_weight; set weighted = false to go without")
    return _is_classifier(estimator)


@cache
def _warm_up(*, with_sklearn: bool) -> None:
    """Libraries import much on first use. Done before the fork, that is not paid in every task."""
    frame = _frame(number_table(["x"], np.zeros((1, 2))))
    if with_sklearn:
        with suppress(Exception):  # A member may have set it up to refuse even this.
            importlib.import_module("sklearn.utils").check_array(frame)


def predict_with_estimator(
    member: Member, model: Estimator, train: Data, test: Table, seed: int
) -> Floats:
    """Shape (n_outputs, n_test_rows)."""
    maker, outcome = _maker(member, model), train.outcome
    as_category = model.text == "category" if model.text else inspect.isclass(maker)
    known, new = _frames(train.table, test, as_category=as_category)
    if as_category and _is_xgboost(maker(**model.params)):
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
        weights = {_last_step(estimator)[0] + "sample_weight": train.row_weights}
        estimator.fit(known.copy(), target, **({} if train.row_weights is None else weights))

    if model.joint and len(outcome.variables) > 1:
        fit(estimator := fresh(), train.truth.T.astype(int if outcome.is_categorical else float))
        return _joint_predictions(estimator, new, train)
    outputs = []
    for truth in train.truth:
        estimator = fresh()
        if outcome.response == "multiclass" or _is_classifier(estimator):
            outputs.append(_classify(estimator, fit, new.copy(), truth, outcome))
        else:
            fit(estimator, truth.copy())
            outputs.append(np.asarray(estimator.predict(new.copy()), float).reshape(1, -1))
    return np.concatenate(outputs)


def _frame(table: Table) -> Any:
    columns = pa.Table.from_arrays(list(table.features.values()), list(table.features))
    frame = columns.to_pandas(date_as_object=False, use_threads=False)
    return frame.reindex(range(len(table)))  # A table of no columns forgets its length.


def _frames(train: Table, test: Table, *, as_category: bool) -> tuple[Any, Any]:
    pandas: Any = importlib.import_module("pandas")
    known, new = _frame(train), _frame(test)
    for name, column in train.features.items():
        if as_category and column.type == pa.string():
            # Levels that only the test rows have come last, and the fit never learns of them.
            levels = sorted(known[name].dropna().unique())
            unseen = sorted(set(new[name].dropna().unique()).difference(levels))
            known[name] = pandas.Categorical(known[name], levels)
            new[name] = pandas.Categorical(new[name], levels + unseen)
    return known, new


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
    if _is_xgboost(estimator):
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


def _joint_predictions(estimator: Any, new: Any, train: Data) -> Floats:
    if not hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict(new), float).T
    given = estimator.predict_proba(new)
    if not isinstance(given, list):  # One column for each binary response.
        return np.asarray(given, float).T
    return np.stack([p @ np.unique(truth) for p, truth in zip(given, train.truth, strict=True)])
