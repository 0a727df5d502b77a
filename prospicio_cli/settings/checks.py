"""The rules that options obey, whether they come from the command line or from Python."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar, cast

from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class Range:
    """The finite numbers that an option takes. It annotates a field, for `check_ranges`."""

    low: float = -math.inf
    high: float = math.inf
    without: tuple[float, ...] = ()  # Bounds that are themselves left out.

    def require(self, field: str, value: float | None) -> None:
        if value is None:
            return
        if self.low <= value <= self.high and value not in (*self.without, -math.inf, math.inf):
            return
        bounds = [
            f"{excluded if bound in self.without else included} {bound:,.10g}"
            for bound, included, excluded in (
                (self.low, "at least", "above"),
                (self.high, "at most", "below"),
            )
            if math.isfinite(bound)
        ]
        raise InputError(
            f"{option(field, value)} is out of range.",
            fix="Give a number that is "
            f"{' and '.join(bounds if len(bounds) == 2 else ['finite', *bounds])}.",
        )


BETWEEN_0_AND_1 = Range(0, 1, without=(0, 1))


def check_ranges(settings: Any) -> None:
    for one in fields(settings):
        for mark in getattr(one.type, "__metadata__", ()):
            mark.require(one.name, getattr(settings, one.name))


def converted(kind: type[Settings], given: Mapping[str, object]) -> dict[str, Any]:
    """Values for some fields of a class of settings, each in its field's type."""
    from pydantic import TypeAdapter, ValidationError

    types: dict[str, Any] = {one.name: one.type for one in fields(cast(Any, kind))}
    values = {}
    for name, value in given.items():
        try:
            values[name] = TypeAdapter(types[name]).validate_python(value)
        except ValidationError as error:
            said = error.errors()[0]["msg"].replace("Input", "it").replace("a valid ", "a ")
            reason = re.sub(", (unable to|got a) .*", "", said).replace("integer", "whole number")
            raise InputError(f"{option(name, value)} is not valid: {reason}.") from None
    return values


def refuse_if(condition: bool, message: str) -> None:
    if condition:
        raise InputError(message, fix="Remove one of these options.")


def only_with(name: str, given: object, needed: str, holds: bool) -> None:
    """An option that would have no effect is an error."""
    if given is not None and given != () and not holds:
        raise InputError(
            f"{name} has no effect without {needed}.", fix=f"Remove {name}, or use {needed}."
        )
