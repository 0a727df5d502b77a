"""Failures a user can act on, each with its message, its fix and its exit code."""

from collections.abc import Iterable


class ProspicioError(Exception):
    """Something that we ran failed."""

    exit_code = 1

    def __init__(self, message: str, *, fix: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}\nFix: {self.fix}" if self.fix else self.message


class InputError(ProspicioError):
    """The options or the files are wrong."""

    exit_code = 2


class UntrustedError(ProspicioError):
    """The computation ended, but its result cannot be trusted."""

    exit_code = 3


class ProspicioWarning(UserWarning):
    """Issued by Python methods that return bare arrays, which cannot carry their warnings."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quoted names for a message, cut short when there are many."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def counted(number: int, noun: str) -> str:
    """'1 row', '2,000 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def require_within(size: int, limit: int, what: str, fix: str) -> None:
    if size > limit:
        raise InputError(f"{what}: {size:,} is more than the limit of {limit:,}.", fix=fix)


def figure(value: float) -> str:
    """Six digits or more. Sums of money are written out, with commas."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
