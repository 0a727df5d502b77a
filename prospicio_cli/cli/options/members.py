"""The options of commands that fit members."""

from pathlib import Path
from typing import Annotated

from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.shared import Seldom, declare
from prospicio_cli.errors import InputError
from prospicio_cli.settings.oof import DEFAULT_WORK, Execution, Executor, NewData, parse_seconds

_MEMBERS = "Fitting members"
_TASKS = Seldom("Running tasks")
NEW_DATA = "New data"


def _execution(
    models: Annotated[Path | None, declare(_MEMBERS, "FILE", "The members, in TOML.")] = None,
    work: Annotated[
        Path | None, declare(_TASKS, "DIR", f"Keeps finished tasks. Default: {DEFAULT_WORK}.")
    ] = None,
    fresh: Annotated[bool, declare(_TASKS, None, "Reuse no finished task.", "--fresh")] = False,
    executor: Annotated[
        Executor | None, declare(_MEMBERS, "WHERE", "local (default), or slurm for job arrays.")
    ] = None,
    sbatch: Annotated[
        list[str] | None, declare(_TASKS, "OPTIONS", 'For every array, such as "--mem=8G".')
    ] = None,
    no_wait: Annotated[
        bool, declare(_TASKS, None, "Submit and return; run it again to collect.", "--no-wait")
    ] = False,
    time_limit: Annotated[
        str | None, declare(_TASKS, "TIME", "For one task: seconds, or 20m, 2h, 1d.")
    ] = None,
    retries: Annotated[
        int | None,
        declare(_TASKS, "N", "More tries for a failed task. Default: 0.", min=0, max=100),
    ] = None,
) -> Execution:
    try:
        seconds = None if time_limit is None else parse_seconds(time_limit)
    except ValueError as error:
        raise InputError(f"--time-limit {error}.", fix="Correct --time-limit.") from None
    return Execution(
        models=models,
        work=work,
        fresh=fresh,
        executor=executor,
        sbatch=" ".join(sbatch) if sbatch else None,
        no_wait=no_wait,
        time_limit=seconds,
        retries=retries,
    )


def _new_data(
    test: Annotated[
        list[str] | None, declare(NEW_DATA, "FILE", "New rows to predict as well. Repeatable.")
    ] = None,
    test_out: Annotated[
        list[Path] | None,
        declare(NEW_DATA, "PATH", "Where to write their predictions, one for each."),
    ] = None,
) -> NewData:
    return NewData(paths=tuple(test or ()), outs=tuple(test_out or ()))


ExecutionOptions = Annotated[Execution, From(_execution)]
NewDataOptions = Annotated[NewData, From(_new_data)]


MembersOption = Annotated[
    Path | None,
    declare(NEW_DATA, "DIR", "Run these saved members on raw rows. Loading them runs their code."),
]
