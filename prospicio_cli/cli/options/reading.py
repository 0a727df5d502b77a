"""The options that say how tables are read, each declared once."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.shared import (
    Seldom,
    SpellingOptions,
    commas,
    declare,
    once_each,
    pairs,
)
from prospicio_cli.settings.reading import InputOptions, Layout, Missing, ResponseName

INPUT = "Input"
COLUMNS = Seldom("Columns")
TARGETS = Seldom("Targets and folds")

DataArgument = Annotated[
    str, typer.Argument(metavar="DATA", help="A table, such as CSV, Parquet or xlsx; - for stdin.")
]
UseOption = Annotated[list[str] | None, declare(INPUT, "GLOB", "Only these members. Repeatable.")]
DropOption = Annotated[list[str] | None, declare(INPUT, "GLOB", "Not these members. Repeatable.")]
PositiveOption = Annotated[
    str | None, declare(TARGETS, "LABEL", "The predicted class, if not 1, true or yes.")
]
PowerOption = Annotated[float | None, declare(TARGETS, "P", "Of a tweedie response, from 1 to 2.")]
FoldsOption = Annotated[str | None, declare(INPUT, "FILE", "A table that holds the folds.")]
CellsOption = Annotated[
    str | None, declare(TARGETS, "FILE|auto", "The (response, fold) cells that count.")
]
CovariatesOption = Annotated[
    str | None,
    declare(INPUT, "FILE", "A table that holds hstack's covariates, if PRED does not."),
]
IdOption = Annotated[
    list[str] | None, declare(INPUT, "COL", "The row id. Repeat for a compound id.", "--id")
]


def no_group_flag(heading: str) -> Any:
    return declare(heading, None, "The column called group is no group.", "--no-group")


def _roles(
    id_columns: IdOption = None,
    target: Annotated[list[str] | None, declare(INPUT, "COL", "A response. Repeatable.")] = None,
    row_weight: Annotated[
        str | None, declare(TARGETS, "COL", "How much each row matters, in any unit.")
    ] = None,
    row_count: Annotated[
        str | None, declare(TARGETS, "COL", "How many rows each row stands for.")
    ] = None,
    exposure: Annotated[
        str | None, declare(TARGETS, "COL", "The target is a total over it; predictions are rates.")
    ] = None,
    fold: Annotated[str | None, declare(TARGETS, "COL", "The fold of each row.")] = None,
    time_fold: Annotated[
        str | None, declare(TARGETS, "COL", "Folds that are ordered in time.")
    ] = None,
    group: Annotated[str | None, declare(TARGETS, "COL", "Rows that belong in one fold.")] = None,
    no_group: Annotated[bool, no_group_flag(TARGETS)] = False,
) -> Layout:
    return Layout(
        id=once_each(id_columns),
        target=once_each(target),
        fold=fold,
        time_fold=time_fold,
        group=group,
        no_group=no_group,
        row_weight=row_weight,
        row_count=row_count,
        exposure=exposure,
    )


RoleOptions = Annotated[Layout, From(_roles)]


def _reading(
    roles: RoleOptions,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PRED...",
            help="Tables, such as CSV, Parquet, xlsx or .npy; NAME=PATH; NAME=GLOB; - for stdin.",
        ),
    ] = None,
    member: Annotated[
        str | None, declare(COLUMNS, "COL", "Names the member, in a long file.")
    ] = None,
    value: Annotated[
        str | None, declare(COLUMNS, "COL", "The predictions, in a long file or a member's own.")
    ] = None,
    variable: Annotated[
        str | None, declare(COLUMNS, "COL", "Names the response or class, in a long file.")
    ] = None,
    quantile: Annotated[
        str | None, declare(COLUMNS, "COL", "Holds the quantile level, in a long file.")
    ] = None,
    by: Annotated[
        str | None,
        declare(INPUT, "COL", "Take each value on its own; 'variable' for each response."),
    ] = None,
    class_prefix: Annotated[
        str | None, declare(COLUMNS, "TEXT", "What precedes the label in class columns.")
    ] = None,
    classes: Annotated[
        list[str] | None, declare(COLUMNS, "LABEL=COL", "A class's column. Repeatable.", "--class")
    ] = None,
    response: Annotated[
        ResponseName | None,
        declare(
            INPUT,
            "KIND",
            "What is predicted: binary, continuous, abundance, ordinal, count, gamma, "
            "tweedie, multiclass or quantile.",
        ),
    ] = None,
    lpd: Annotated[bool, declare(INPUT, None, "The values are log densities.", "--lpd")] = False,
    use: UseOption = None,
    drop: DropOption = None,
    where: Annotated[
        list[str] | None, declare(INPUT, "COL=V1,V2", "Only these rows, in each file that has COL.")
    ] = None,
    missing: Annotated[
        Missing | None,
        declare(INPUT, "RULE", "For gaps: drop-rows, drop-members, or rescale (a hub's default)."),
    ] = None,
    *,
    spelling: SpellingOptions,
) -> InputOptions:
    return InputOptions(
        paths=tuple(paths or ()),
        layout=replace(
            roles,
            member=member,
            value=value,
            variable=variable,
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
        response=response,
        lpd=lpd,
    ).with_quantile_column(quantile)


ReadingOptions = Annotated[InputOptions, From(_reading)]


def _with_covariates(
    reading: ReadingOptions,
    covariates: CovariatesOption = None,
) -> InputOptions:
    return replace(reading, covariates=covariates)


CovariateReadingOptions = Annotated[InputOptions, From(_with_covariates)]


def _training(
    reading: ReadingOptions,
    truth: Annotated[str | None, declare(INPUT, "FILE", "A table that holds the targets.")] = None,
    positive: PositiveOption = None,
    power: PowerOption = None,
    folds: FoldsOption = None,
    folds_per_repeat: Annotated[
        int | None, declare(TARGETS, "N", "Each run of N folds repeats the same rows.")
    ] = None,
    known_at: Annotated[
        str | None, declare(TARGETS, "COL", "When each outcome was known. Only later folds use it.")
    ] = None,
) -> InputOptions:
    return replace(
        reading,
        layout=replace(reading.layout, known_at=known_at),
        truth=truth,
        positive=positive,
        power=power,
        folds=folds,
        folds_per_repeat=folds_per_repeat,
    )


TrainingOptions = Annotated[InputOptions, From(_training)]
