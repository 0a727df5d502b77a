"""How an option is declared and checked, and the options of every command."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from prospicio_cli.cli.options.groups import From
from prospicio_cli.errors import InputError
from prospicio_cli.report.shared.messages import StderrJournal
from prospicio_cli.settings.reading import Spelling
from prospicio_cli.settings.run import Run


class Seldom(str):
    """A heading whose options `--help` only names, and `--help-all` explains."""

    __slots__ = ()


_TEXT = Seldom("Text files")


def declare(heading: str | None, metavar: str | None, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=heading, show_default=False, **limits
    )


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
    out: Annotated[Path | None, declare(None, "PATH", "Where to write.", "-o", "--out")] = None,
    json: Annotated[bool, declare(None, None, "Put one JSON summary on stdout.", "--json")] = False,
    quiet: Annotated[bool, declare(None, None, "Only warnings and errors.", "--quiet")] = False,
    jobs: Annotated[int | None, declare(None, "N", "CPUs to use. Default: all granted.")] = None,
    seed: Annotated[int, declare(None, "N", "For random draws. Default: 0.")] = 0,
) -> Run:
    to_stdout, journal = str(out) == "-", StderrJournal(quiet=quiet)
    path = None if to_stdout else out
    return Run(out=path, to_stdout=to_stdout, json=json, jobs=jobs, seed=seed, journal=journal)


def _spelling(
    encoding: Annotated[
        str | None, declare(_TEXT, "NAME", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, declare(_TEXT, "MARK", "The decimal mark, if 1,234 is unclear.")
    ] = None,
    date_format: Annotated[
        str | None, declare(_TEXT, "FORMAT", "Such as %d/%m/%Y, if 03/04/2024 is unclear.")
    ] = None,
    header: Annotated[
        str | None,
        declare(_TEXT, "A,B,...", "Names for a file whose header is short or repeats one."),
    ] = None,
) -> Spelling:
    try:
        "id".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {encoding!r} is no encoding of text.", fix="Try latin-1."
        ) from None
    return Spelling(
        encoding=encoding, decimal=decimal, date_format=date_format, header=commas(header)
    )


RunOptions = Annotated[Run, From(_run)]
SpellingOptions = Annotated[Spelling, From(_spelling)]
FitArgument = Annotated[Path, typer.Argument(metavar="FIT", help="A fit file.", readable=False)]
OfflineOption = Annotated[bool, declare(None, None, "Never download CmdStan.", "--offline")]
