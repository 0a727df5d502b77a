"""Gives an estimator, and each one inside it, the seed, threads and text features of its task."""

from collections.abc import Sequence
from typing import Any

from prospicio_cli.runner.worker.estimator_parts import first_parts, library_of, own_params, parts


def configure(estimator: Any, seed: int, threads: int, texts: Sequence[str]) -> None:
    """What the user has set stays. texts: the columns of the frame that hold text."""
    first = list(map(id, first_parts(estimator)))
    for part in list(parts(estimator)):
        if hasattr(part, "set_params"):
            own_texts = texts if id(part) in first else ()
            if settings := _settings(library_of(part), own_params(part), seed, threads, own_texts):
                part.set_params(**settings)


def _settings(
    library: str, params: dict[str, Any], seed: int, threads: int, texts: Sequence[str]
) -> dict[str, Any]:
    def unless_set(name: str, value: Any, *rivals: str) -> dict[str, Any]:
        return {name: value} if all(params.get(n) is None for n in (name, *rivals)) else {}

    if library == "catboost":  # It lists only the parameters that were given.
        settings = unless_set("random_seed", seed, "random_state")
        settings |= unless_set("allow_writing_files", False, "train_dir", "save_snapshot")
        if params.get("thread_count", -1) == -1:
            settings["thread_count"] = threads
        if texts:  # A list would not survive scikit-learn's `clone`.
            settings |= unless_set("cat_features", tuple(texts), "text_features")
        return settings
    settings = unless_set("random_state", seed) if "random_state" in params else {}
    if library in ("lightgbm", "xgboost"):
        settings = {} if params.get("seed") is not None else settings
        if params.get("n_jobs") in (None, -1):
            settings["n_jobs"] = threads
        if library == "xgboost" and texts:
            settings["enable_categorical"] = True
    return settings
