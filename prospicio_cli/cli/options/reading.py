"""The options that say how tables are read, each declared once."""

from dataclasses import replace
from typing import Annotated

import typer

from prospicio_cli import settings
from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.shared import SpellingOptions, commas, once_each, option, pairs
from prospicio_cli.settings import Layout, Reading

COLUMNS = "Columns"
ROWS = "Rows and members"
TARGETS = "Targets and folds"

DataArgument = Annotated[
    str, typer.Argument(metavar="DATA", help="A CSV, TSV, gzip or Parquet table; - for stdin.")
]
UseOption = Annotated[list[str] | None, option(ROWS, "GLOB", "Only these members. Repeatable.")]
DropOption = Annotated[list[str] | None, option(ROWS, "GLOB", "Not these members. Repeatable.")]
PositiveOption = Annotated[
    str | None, option(TARGETS, "LABEL", "The predicted class, if not 1, true or yes.")
]
FoldsOption = Annotated[str | None, option(TARGETS, "FILE", "A table that holds the folds.")]
CellsOption = Annotated[
    str | None, option(ROWS, "FILE|auto", "The (response, fold) cells that count.")
]
CovariatesOption = Annotated[
    str | None, option(COLUMNS, "FILE", "A table that holds hstack's covariates, if PRED does not.")
]
IdOption = Annotated[
    list[str] | None, option(COLUMNS, "COL", "The row id. Repeat for a compound id.", "--id")
]


def _roles(
    id_columns: IdOption = None,
    target: Annotated[list[str] | None, option(TARGETS, "COL", "A response. Repeatable.")] = None,
    row_weight: Annotated[str | None, option(TARGETS, "COL", "How much each row counts.")] = None,
    fold: Annotated[str | None, option(TARGETS, "COL", "The fold of each row.")] = None,
    time_fold: Annotated[
        str | None, option(TARGETS, "COL", "Folds that are ordered in time.")
    ] = None,
    group: Annotated[str | None, option(TARGETS, "COL", "Rows that belong in one fold.")] = None,
) -> Layout:
    return Layout(
        id=once_each(id_columns),
        target=once_each(target),
        fold=fold,
        time_fold=time_fold,
        group=group,
        row_weight=row_weight,
    )


RoleOptions = Annotated[Layout, From(_roles)]


def _reading(
    roles: RoleOptions,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PRED...", help="CSV, TSV, gzip, Parquet or .npy files; NAME=PATH; - for stdin."
        ),
    ] = None,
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
    use: UseOption = None,
    drop: DropOption = None,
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
        layout=replace(
            roles,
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


def _with_covariates(
    reading: Annotated[Reading, From(_reading)],
    covariates: CovariatesOption = None,
) -> Reading:
    return replace(reading, covariates=covariates)


CovariateReadingOptions = Annotated[Reading, From(_with_covariates)]


def _training(
    reading: Annotated[Reading, From(_reading)],
    truth: Annotated[str | None, option(TARGETS, "FILE", "A table that holds the targets.")] = None,
    positive: PositiveOption = None,
    folds: FoldsOption = None,
    folds_per_repeat: Annotated[
        int | None, option(TARGETS, "N", "Each run of N folds repeats the same rows.", min=1)
    ] = None,
) -> Reading:
    return replace(
        reading, truth=truth, positive=positive, folds=folds, folds_per_repeat=folds_per_repeat
    )


TrainingOptions = Annotated[Reading, From(_training)]
