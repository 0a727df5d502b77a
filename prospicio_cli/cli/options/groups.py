"""Lets commands share groups of options."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, get_args


class From:
    """Marks a parameter whose value is built by a function of further options."""

    def __init__(self, build: Callable[..., Any]) -> None:
        self.build = build


def _builder(parameter: inspect.Parameter) -> Callable[..., Any] | None:
    marks = get_args(parameter.annotation)[1:]
    return next((mark.build for mark in marks if isinstance(mark, From)), None)


def _options(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        build = _builder(parameter)
        yield from _options(build) if build else [parameter.replace(kind=parameter.KEYWORD_ONLY)]


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    arguments = {
        name: _call(build, values) if (build := _builder(parameter)) else values[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: one flat list of options."""

    @wraps(command)
    def flat(**values: Any) -> None:
        _call(command, values)

    options = list(_options(command))
    flat.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    flat.__annotations__ = {option.name: option.annotation for option in options}
    return flat
