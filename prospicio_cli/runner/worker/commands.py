"""Runs a member that is a command: writes its two files, and reads the one that it writes."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np

from prospicio_cli.errors import ProspicioError
from prospicio_cli.files.raw_data.table import FeatureTable, TrainingData
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.writer import write_table
from prospicio_cli.runner.members.member import Command
from prospicio_cli.runner.worker.command_output import read_member_output
from prospicio_cli.stats.arrays import Floats


def predict_with_command(
    model: Command, train: TrainingData, test: FeatureTable, seed: int, scratch: Path
) -> Floats:
    """Shape (n_outputs, n_test_rows)."""
    scratch.mkdir(exist_ok=True)
    paths = {name: scratch / f"{name}.{model.format}" for name in ("train", "test", "out")}
    paths["out"].unlink(missing_ok=True)
    write_table(
        paths["train"], [_in_order(train.table, _answers(train), train.order)], for_program=True
    )
    write_table(paths["test"], [_in_order(test, {}, train.order)], for_program=True)
    values = {name: str(path) for name, path in paths.items()} | {"seed": str(seed)}
    # Other braces are left alone: they belong to awk, R or the shell.
    arguments = [
        re.sub(r"\{(train|test|out|seed)\}", lambda match: values[match[1]], argument)
        for argument in model.arguments
    ]
    print("Running", shlex.join(arguments), flush=True)
    if code := subprocess.run(arguments, stdin=subprocess.DEVNULL, check=False).returncode:
        ending = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
        raise ProspicioError(f"The command {ending}.")
    if not paths["out"].exists():
        raise ProspicioError("The command wrote no {out} file.")
    return read_member_output(paths["out"], train, test.keys)


def _answers(train: TrainingData) -> dict[str, Column]:
    """The targets and row weights. A binary target is 0 or 1, whatever its labels."""
    outcome = train.outcome
    columns = {}
    for name, truth in zip(outcome.variables, train.truth, strict=True):
        column = arrow.from_numpy(truth.astype(np.int64) if outcome.is_categorical else truth)
        labelled = outcome.response == "multiclass"
        columns[name] = arrow.from_texts(outcome.classes).take(column) if labelled else column
    return columns | {name: arrow.from_numpy(own) for name, own in train.weight_columns.items()}


def _in_order(
    table: FeatureTable, more: dict[str, Column], order: tuple[str, ...]
) -> list[tuple[str, Column]]:
    """The id, then the other columns as the user's file had them."""
    position = {name: index for index, name in enumerate(order)}
    ids = table.keys.parts
    rest = [item for item in (table.features | more).items() if item[0] not in ids]
    return [*ids.items(), *sorted(rest, key=lambda item: position.get(item[0], -1))]
