"""How an option is declared and checked, and the options of every command."""

import codecs
import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from prospicio_cli.cli.options.groups import From
from prospicio_cli.errors import InputError
from prospicio_cli.report.shared.messages import show_messages
from prospicio_cli.settings import Run, Spelling

_TEXT = "Text files"


def option(heading: str | None, metavar: str | None, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=heading, show_default=False, **limits
    )


def finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter(f"{value} is not a finite number.")
    return value


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value} is not a finite number above 0.")
    return value


def between_0_and_1(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter(f"{value} is not between 0 and 1.")
    return value


def pairs(flag: str, given: list[str] | None, form: str) -> tuple[tuple[str, str], ...]:
    split = [text.partition("=") for text in given or ()]
    for left, mark, _ in split:
        if not mark:
            raise InputError(f"{flag} {left!r} has no '='.", fix=f"Write it as {flag} {form}.")
    return tuple((left.strip(), right.strip()) for left, _, right in split)


def commas(text: str | None) -> tuple[str, ...]:
    return () if text is None else tuple(part.strip() for part in text.split(","))


def once_each(given: list[str] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(given or ()))


def _run(
    out: Annotated[Path | None, option(None, "PATH", "Where to write.", "-o", "--out")] = None,
    json: Annotated[bool, option(None, None, "Put one JSON summary on stdout.", "--json")] = False,
    quiet: Annotated[bool, option(None, None, "Only warnings and errors.", "--quiet")] = False,
    jobs: Annotated[
        int | None, option(None, "N", "CPUs to use. Default: all granted.", min=1, max=1024)
    ] = None,
    seed: Annotated[
        int, option(None, "N", "For random draws. Default: 0.", min=0, max=2**31 - 1)
    ] = 0,
) -> Run:
    show_messages(quiet=quiet)
    return Run(out=None if str(out) == "-" else out, json=json, jobs=jobs, seed=seed)


def _spelling(
    encoding: Annotated[
        str | None, option(_TEXT, "NAME", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, option(_TEXT, "MARK", "The decimal mark, if 1,234 is unclear.")
    ] = None,
    date_format: Annotated[
        str | None, option(_TEXT, "FORMAT", "Such as %d/%m/%Y, if 03/04/2024 is unclear.")
    ] = None,
    header: Annotated[
        str | None,
        option(_TEXT, "A,B,...", "Names for a file whose header is short or repeats one."),
    ] = None,
) -> Spelling:
    try:
        b"".decode((encoding and codecs.lookup(encoding).name) or "utf-8")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown.", fix="Try latin-1.") from None
    return Spelling(
        encoding=encoding, decimal=decimal, date_format=date_format, header=commas(header)
    )


RunOptions = Annotated[Run, From(_run)]
SpellingOptions = Annotated[Spelling, From(_spelling)]
FitArgument = Annotated[Path, typer.Argument(metavar="FIT", help="A fit file.", readable=False)]
OfflineOption = Annotated[bool, option(None, None, "Never download CmdStan.", "--offline")]
