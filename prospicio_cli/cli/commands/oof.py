"""`oof` and its own options."""

from pathlib import Path
from typing import Annotated, Literal

from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.members import NEW_DATA, ExecutionOptions, NewDataOptions
from prospicio_cli.cli.options.reading import (
    INPUT,
    TARGETS,
    DataArgument,
    DropOption,
    FoldsOption,
    PositiveOption,
    PowerOption,
    RoleOptions,
    UseOption,
)
from prospicio_cli.cli.options.shared import RunOptions, SpellingOptions, declare, once_each
from prospicio_cli.settings.oof import Oof
from prospicio_cli.settings.reading import InputOptions

DataResponse = Literal[
    "binary",
    "presence_absence",
    "continuous",
    "abundance",
    "ordinal",
    "count",
    "gamma",
    "tweedie",
    "multiclass",
]


def _data(
    data: DataArgument,
    layout: RoleOptions,
    response: Annotated[
        DataResponse | None,
        declare(
            INPUT,
            "KIND",
            "binary, continuous, abundance, ordinal, count, gamma, tweedie or multiclass.",
        ),
    ] = None,
    positive: PositiveOption = None,
    power: PowerOption = None,
    folds: FoldsOption = None,
    missing: Annotated[
        Literal["drop-rows"] | None,
        declare(TARGETS, "RULE", "drop-rows: leave out rows with no target, weight or fold."),
    ] = None,
    use: UseOption = None,
    drop: DropOption = None,
    *,
    spelling: SpellingOptions,
) -> InputOptions:
    return InputOptions(
        paths=(data,),
        layout=layout,
        spelling=spelling,
        use=once_each(use),
        drop=once_each(drop),
        missing=missing,
        response=response,
        positive=positive,
        power=power,
        folds=folds,
    )


def oof(
    reading: Annotated[InputOptions, From(_data)],
    keep: Annotated[
        list[str] | None, declare(INPUT, "COL", "Carry it along as keep:COL. Repeatable.")
    ] = None,
    min_train: Annotated[
        int | None, declare(TARGETS, "M", "Time folds to fit on at least. Default: 1.", min=1)
    ] = None,
    gap: Annotated[
        int | None, declare(TARGETS, "G", "Time folds to skip before each predicted one.", min=0)
    ] = None,
    save_members: Annotated[
        Path | None, declare(NEW_DATA, "DIR", "Keep the estimators as fitted on all rows.")
    ] = None,
    *,
    execution: ExecutionOptions,
    new: NewDataOptions,
    run: RunOptions,
) -> None:
    """Fit each member without each fold, and predict that fold.

    Writes a table that `stack` reads. Without --folds it uses the data's own, or makes 5. Finished
    tasks are kept, so after an interruption or a change the same command does only what is missing.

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

    asked = Oof(keep=once_each(keep), min_train=min_train, gap=gap, save_members=save_members)
    run_oof(reading, asked, execution, new, run)
