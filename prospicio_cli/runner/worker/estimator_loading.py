"""Imports and inspects an estimator. Only the processes that run tasks import the user's code."""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import reduce
from typing import Any

from prospicio_cli.errors import InputError
from prospicio_cli.runner.members.code_files import is_installed
from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.runner.worker.estimator_frames import warm_up


def find_maker(member: Member, model: Estimator) -> Callable[..., Any]:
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


def last_step(estimator: Any) -> tuple[str, Any]:
    """A pipeline's final estimator, and the prefix that routes arguments to it."""
    prefix = ""
    while getattr(estimator, "steps", None):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def is_classifier(estimator: Any) -> bool:
    last = last_step(estimator)[1]
    if hasattr(last, "predict_proba") or getattr(last, "_estimator_type", None) == "classifier":
        return True
    return any(base.__name__ == "ClassifierMixin" for base in type(last).__mro__)


def is_xgboost(estimator: Any) -> bool:
    """It refuses levels that it was not fitted on, and class labels other than 0, 1, 2..."""
    return type(last_step(estimator)[1]).__module__.partition(".")[0] == "xgboost"


def examine(member: Member, model: Estimator, *, has_weights: bool) -> bool:
    """Whether it is a classifier. Raises whatever would stop every one of its tasks."""
    estimator = find_maker(member, model)(**model.params)
    warm_up(with_sklearn="sklearn" in sys.modules)
    predicts = hasattr(estimator, "predict") or hasattr(estimator, "predict_proba")
    if not (hasattr(estimator, "fit") and predicts):
        raise InputError(f"{type(estimator).__name__} lacks fit, or predict and predict_proba")
    last = last_step(estimator)[1]
    if type(last).__module__.startswith("sklearn.") and hasattr(last, "_parameter_constraints"):
        last._validate_params()  # scikit-learn would otherwise wait for the first fit.
    if has_weights and member.weighted:
        accepted = inspect.signature(last.fit).parameters
        if "sample_weight" not in accepted and all(
            parameter.kind != parameter.VAR_KEYWORD for parameter in accepted.values()
        ):
            raise InputError("its fit takes no sample_weight; set weighted = false to go without")
    return is_classifier(estimator)
