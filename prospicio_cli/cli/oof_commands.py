"""The commands that make out-of-fold predictions."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from prospicio_cli.cli.groups import From
from prospicio_cli.cli.oof_options import MEMBERS, ExecutionOptions, NewDataOptions
from prospicio_cli.cli.options import (
    COLUMNS,
    TARGETS,
    IdOption,
    RunOptions,
    SpellingOptions,
    once_each,
    option,
)
from prospicio_cli.settings import Layout, Reading
from prospicio_cli.settings.oof import Folding, Oof

_RANDOM = "Random folds"
_FIXED = "Folds from a column"

DataArgument = Annotated[
    str, typer.Argument(metavar="DATA", help="A CSV, TSV, gzip or Parquet table; - for stdin.")
]
DataResponse = Literal[
    "binary", "presence_absence", "continuous", "abundance", "ordinal", "count", "multiclass"
]


def _folding(
    k: Annotated[int | None, option(_RANDOM, "K", "How many folds. Default: 5.", min=2)] = None,
    stratify: Annotated[
        str | None, option(_RANDOM, "COL", "Spread its classes, or its range, evenly.")
    ] = None,
    group: Annotated[str | None, option(_RANDOM, "COL", "Keep each group in one fold.")] = None,
    repeats: Annotated[
        int | None, option(_RANDOM, "R", "Deal the rows R times.", min=1, max=1000)
    ] = None,
    per: Annotated[str | None, option(_FIXED, "COL", "One fold for each value.")] = None,
    time: Annotated[
        str | None, option(_FIXED, "COL", "Dates or numbers, cut into ordered chunks.")
    ] = None,
    period: Annotated[
        str | None, option(_FIXED, "P", "A chunk: a number, 7d, week, month, quarter or year.")
    ] = None,
    unordered: Annotated[
        bool, option(_FIXED, None, "Write the chunks as plain folds.", "--unordered")
    ] = False,
) -> Folding:
    return Folding(
        k=k,
        stratify=stratify,
        group=group,
        repeats=repeats,
        per=per,
        time=time,
        period=period,
        unordered=unordered,
    )


def folds(
    data: DataArgument,
    id_columns: IdOption = None,
    *,
    folding: Annotated[Folding, From(_folding)],
    spelling: SpellingOptions,
    run: RunOptions,
) -> None:
    """Divide the rows of a data file into folds.

    The folds depend on the ids and the seed, and not on the order of the rows. Data without an id
    is keyed by row number.

    \b
    Examples:
      prospicio folds data.csv --stratify y -o folds.csv
      prospicio folds data.csv --time date --period month -o folds.csv
    """
    from prospicio_cli.workflows.folds import run_folds

    run_folds(data, once_each(id_columns), folding, spelling, run)


def _data(
    data: DataArgument,
    id_columns: IdOption = None,
    target: Annotated[list[str] | None, option(TARGETS, "COL", "A response. Repeatable.")] = None,
    response: Annotated[
        DataResponse | None,
        option(TARGETS, "KIND", "binary, continuous, abundance, ordinal, count or multiclass."),
    ] = None,
    positive: Annotated[
        str | None, option(TARGETS, "LABEL", "The predicted class, if not 1, true or yes.")
    ] = None,
    row_weight: Annotated[str | None, option(TARGETS, "COL", "How much each row counts.")] = None,
    folds: Annotated[
        str | None, option(TARGETS, "FILE", "The folds. Default: the data's own, else 5 new ones.")
    ] = None,
    fold: Annotated[str | None, option(TARGETS, "COL", "The fold of each row.")] = None,
    time_fold: Annotated[
        str | None, option(TARGETS, "COL", "Folds that are ordered in time.")
    ] = None,
    group: Annotated[str | None, option(TARGETS, "COL", "Rows that belong in one fold.")] = None,
    missing: Annotated[
        Literal["drop-rows"] | None,
        option(TARGETS, "RULE", "drop-rows: leave out rows with no target, weight or fold."),
    ] = None,
    use: Annotated[
        list[str] | None, option(MEMBERS, "GLOB", "Only these members. Repeatable.")
    ] = None,
    drop: Annotated[
        list[str] | None, option(MEMBERS, "GLOB", "Not these members. Repeatable.")
    ] = None,
    *,
    spelling: SpellingOptions,
) -> Reading:
    layout = Layout(
        id=once_each(id_columns),
        target=once_each(target),
        fold=fold,
        time_fold=time_fold,
        group=group,
        row_weight=row_weight,
    )
    return Reading(
        paths=(data,),
        layout=layout,
        spelling=spelling,
        use=once_each(use),
        drop=once_each(drop),
        missing=missing,
        response=response,
        positive=positive,
        folds=folds,
    )


def oof(
    reading: Annotated[Reading, From(_data)],
    keep: Annotated[
        list[str] | None, option(COLUMNS, "COL", "Carry it along as keep:COL. Repeatable.")
    ] = None,
    min_train: Annotated[
        int | None, option(TARGETS, "M", "Time folds to fit on at least. Default: 1.", min=1)
    ] = None,
    gap: Annotated[
        int | None, option(TARGETS, "G", "Time folds to skip before each predicted one.", min=0)
    ] = None,
    *,
    execution: ExecutionOptions,
    new: NewDataOptions,
    run: RunOptions,
) -> None:
    """Fit each member without each fold, and predict that fold.

    Writes a table that `stack` reads. Finished tasks are kept, so after an interruption or a
    change the same command does only what is missing.

    \b
    Example:
      prospicio oof data.csv --models models.toml --target y --folds folds.csv -o oof.parquet

    \b
    with, in models.toml:
      [models.ridge]
      estimator = "sklearn.linear_model.Ridge"
      params = { alpha = 1.0 }
      [models.glm]
      command = ["Rscript", "glm.R", "{train}", "{test}", "{out}"]
    """
    from prospicio_cli.workflows.oof import run_oof

    run_oof(reading, Oof(keep=once_each(keep), min_train=min_train, gap=gap), execution, new, run)


COMMANDS: tuple[Callable[..., None], ...] = (folds, oof)
