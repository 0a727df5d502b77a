"""Imports and inspects an estimator. Only the processes that run tasks import the user's code."""

import importlib
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from prospicio_cli.errors import InputError
from prospicio_cli.runner.members.code_files import is_installed
from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.runner.worker.estimator_frames import warm_up
from prospicio_cli.runner.worker.estimator_parts import (
    first_parts,
    is_classifier,
    last_step,
    library_of,
)
from prospicio_cli.runner.worker.estimator_weights import require_weights_reach


def find_maker(member: Member, model: Estimator) -> Callable[..., Any]:
    folder, name = member.module_folder, model.module
    if name.endswith(".py"):
        name = Path(name).stem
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


class Shown(NamedTuple):
    """What a member's tasks will give it, as far as that is known yet."""

    weights: bool = False
    text: bool = False


def examine(member: Member, model: Estimator, shown: Shown) -> bool:
    """Whether it is a classifier. Raises whatever would stop every one of its tasks."""
    estimator = find_maker(member, model)(**model.params)
    warm_up(with_sklearn="sklearn" in sys.modules)
    predicts = hasattr(estimator, "predict") or hasattr(estimator, "predict_proba")
    if not (hasattr(estimator, "fit") and predicts):
        raise InputError(f"{type(estimator).__name__} lacks fit, or predict and predict_proba")
    last = last_step(estimator)
    if type(last).__module__.startswith("sklearn.") and hasattr(last, "_parameter_constraints"):
        last._validate_params()  # scikit-learn would otherwise wait for the first fit.
    if shown.weights and member.weighted:
        require_weights_reach(estimator)
    needy = {"lightgbm", "xgboost"}.intersection(map(library_of, first_parts(estimator)))
    if needy and shown.text and model.text == "string":
        raise InputError(f'{min(needy)} takes text only as categories; remove text = "string"')
    return is_classifier(estimator)
