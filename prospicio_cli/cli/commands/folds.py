"""`folds` and its own options."""

from typing import Annotated

from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.reading import DataArgument, IdOption, no_group_flag
from prospicio_cli.cli.options.shared import RunOptions, SpellingOptions, commas, declare, once_each
from prospicio_cli.settings.oof import Folding

_RANDOM = "Random folds"
_FIXED = "Folds from a column"


def _folding(
    k: Annotated[int | None, declare(_RANDOM, "K", "How many folds. Default: 5.", min=2)] = None,
    stratify: Annotated[
        list[str] | None, declare(_RANDOM, "COL", "Spread its classes or range evenly. Repeatable.")
    ] = None,
    group: Annotated[str | None, declare(_RANDOM, "COL", "Keep each group in one fold.")] = None,
    no_group: Annotated[bool, no_group_flag(_RANDOM)] = False,
    blocks: Annotated[
        str | None, declare(_RANDOM, "X,Y", "Keep each square block of a map in one fold.")
    ] = None,
    block_size: Annotated[
        float | None, declare(_RANDOM, "S", "A block's side, in the unit of X and Y.")
    ] = None,
    repeats: Annotated[
        int | None, declare(_RANDOM, "R", "Deal the rows R times.", min=1, max=1000)
    ] = None,
    per: Annotated[str | None, declare(_FIXED, "COL", "One fold for each value.")] = None,
    time: Annotated[
        str | None, declare(_FIXED, "COL", "Dates or numbers, cut into ordered chunks.")
    ] = None,
    period: Annotated[
        str | None, declare(_FIXED, "P", "A chunk: a number, 7d, week, month, quarter or year.")
    ] = None,
    unordered: Annotated[
        bool, declare(_FIXED, None, "Write the chunks as plain folds.", "--unordered")
    ] = False,
) -> Folding:
    return Folding(
        k=k,
        stratify=once_each(stratify),
        blocks=tuple(commas(blocks)),
        block_size=block_size,
        group=group,
        no_group=no_group,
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
      prospicio folds sites.csv --blocks x,y --block-size 5000 -o folds.csv
      prospicio folds data.csv --time date --period month -o folds.csv
    """
    from prospicio_cli.workflows.folds import run_folds

    run_folds(data, once_each(id_columns), folding, spelling, run)
