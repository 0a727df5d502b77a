"""Combine the predictions of several models. docs/python.md describes these names."""

from typing import TYPE_CHECKING, Any

from prospicio_cli.errors import InputError, ProspicioError, ProspicioWarning, UntrustedError
from prospicio_cli.version import __version__

if TYPE_CHECKING:
    from prospicio_cli.api.averaging import combine
    from prospicio_cli.api.fit import Fit, load
    from prospicio_cli.api.fitting import hstack, stack
    from prospicio_cli.api.scoring import Scores, score
    from prospicio_cli.api.validation import Validation, validate

__all__ = [
    "Fit",
    "InputError",
    "ProspicioError",
    "ProspicioWarning",
    "Scores",
    "UntrustedError",
    "Validation",
    "__version__",
    "combine",
    "hstack",
    "load",
    "score",
    "stack",
    "validate",
]


def __getattr__(name: str) -> Any:
    """NumPy and Arrow load on first use, so that `--help` and the import itself stay quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from prospicio_cli import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
