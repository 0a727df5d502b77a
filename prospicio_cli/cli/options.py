"""The options that several commands share, each declared once."""

import codecs
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from prospicio_cli import settings
from prospicio_cli.cli.groups import From
from prospicio_cli.errors import InputError
from prospicio_cli.report.messages import show_messages
from prospicio_cli.settings import Layout, Reading, Run, Spelling

COLUMNS = "Columns"
ROWS = "Rows and members"
TARGETS = "Targets and folds"
TEXT = "Text files"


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
        str | None, option(TEXT, "NAME", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, option(TEXT, "MARK", "The decimal mark, if 1,234 is unclear.")
    ] = None,
    date_format: Annotated[
        str | None, option(TEXT, "FORMAT", "Such as %d/%m/%Y, if 03/04/2024 is unclear.")
    ] = None,
    header: Annotated[
        str | None,
        option(TEXT, "A,B,...", "Names for a file whose header is short or repeats one."),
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
IdOption = Annotated[
    list[str] | None, option(COLUMNS, "COL", "The row id. Repeat for a compound id.", "--id")
]


def _reading(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PRED...", help="CSV, TSV, gzip, Parquet or .npy files; NAME=PATH; - for stdin."
        ),
    ] = None,
    id_columns: IdOption = None,
    member: Annotated[
        str | None, option(COLUMNS, "COL", "Names the member, in a long file.")
    ] = None,
    value: Annotated[
        str | None, option(COLUMNS, "COL", "The predictions, in a long file or a member's own.")
    ] = None,
    variable: Annotated[
        str | None, option(COLUMNS, "COL", "Names the response or class, in a long file.")
    ] = None,
    quantile: Annotated[
        str | None, option(COLUMNS, "COL", "Holds the quantile level, in a long file.")
    ] = None,
    by: Annotated[
        str | None,
        option(COLUMNS, "COL", "One set of weights per value; 'variable' for one per response."),
    ] = None,
    class_prefix: Annotated[
        str | None, option(COLUMNS, "TEXT", "What precedes the label in class columns.")
    ] = None,
    classes: Annotated[
        list[str] | None, option(COLUMNS, "LABEL=COL", "A class's column. Repeatable.", "--class")
    ] = None,
    response: Annotated[
        settings.ResponseName | None,
        option(
            COLUMNS,
            "KIND",
            "What is predicted: binary, continuous, abundance, ordinal, count, multiclass "
            "or quantile.",
        ),
    ] = None,
    lpd: Annotated[bool, option(COLUMNS, None, "The values are log densities.", "--lpd")] = False,
    use: Annotated[
        list[str] | None, option(ROWS, "GLOB", "Only these members. Repeatable.")
    ] = None,
    drop: Annotated[
        list[str] | None, option(ROWS, "GLOB", "Not these members. Repeatable.")
    ] = None,
    where: Annotated[
        list[str] | None, option(ROWS, "COL=V1,V2", "Only these rows, in each file that has COL.")
    ] = None,
    missing: Annotated[
        settings.Missing | None,
        option(ROWS, "RULE", "For gaps: drop-rows, drop-members, or rescale (when predicting)."),
    ] = None,
    *,
    spelling: SpellingOptions,
) -> Reading:
    settings.refuse_if(
        quantile is not None and (variable is not None or response not in (None, "quantile")),
        "--quantile goes with neither --variable nor another --response.",
    )
    return Reading(
        paths=tuple(paths or ()),
        layout=Layout(
            id=once_each(id_columns),
            member=member,
            value=value,
            variable=variable or quantile,
            by=by,
            class_prefix=class_prefix,
            classes=pairs("--class", classes, "LABEL=COLUMN"),
        ),
        spelling=spelling,
        where=tuple(
            (name, commas(values)) for name, values in pairs("--where", where, "COL=V1,V2")
        ),
        use=once_each(use),
        drop=once_each(drop),
        missing=missing,
        response="quantile" if quantile else response,
        lpd=lpd,
    )


ReadingOptions = Annotated[Reading, From(_reading)]


def _with_roles(
    reading: ReadingOptions,
    target: Annotated[list[str] | None, option(TARGETS, "COL", "A response. Repeatable.")] = None,
    row_weight: Annotated[str | None, option(TARGETS, "COL", "How much each row counts.")] = None,
    fold: Annotated[str | None, option(TARGETS, "COL", "The fold that held each row out.")] = None,
    time_fold: Annotated[
        str | None, option(TARGETS, "COL", "Folds that are ordered in time.")
    ] = None,
    group: Annotated[str | None, option(TARGETS, "COL", "Rows that belong in one fold.")] = None,
) -> Reading:
    layout = replace(
        reading.layout,
        target=once_each(target),
        fold=fold,
        time_fold=time_fold,
        group=group,
        row_weight=row_weight,
    )
    return replace(reading, layout=layout)


def _with_covariates(
    reading: Annotated[Reading, From(_with_roles)],
    covariates: Annotated[
        str | None, option(COLUMNS, "FILE", "A table that holds an hstack fit's covariates.")
    ] = None,
) -> Reading:
    return replace(reading, covariates=covariates)


CovariateReadingOptions = Annotated[Reading, From(_with_covariates)]


def _training(
    reading: Annotated[Reading, From(_with_roles)],
    truth: Annotated[str | None, option(TARGETS, "FILE", "A table that holds the targets.")] = None,
    positive: Annotated[
        str | None, option(TARGETS, "LABEL", "The predicted class, if not 1, true or yes.")
    ] = None,
    folds: Annotated[str | None, option(TARGETS, "FILE", "A table that holds the folds.")] = None,
    folds_per_repeat: Annotated[
        int | None, option(TARGETS, "N", "Each run of N folds repeats the same rows.", min=1)
    ] = None,
) -> Reading:
    return replace(
        reading, truth=truth, positive=positive, folds=folds, folds_per_repeat=folds_per_repeat
    )


TrainingOptions = Annotated[Reading, From(_training)]
FitArgument = Annotated[Path, typer.Argument(metavar="FIT", help="A fit file.", readable=False)]
