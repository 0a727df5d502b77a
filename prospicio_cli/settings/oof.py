"""What `folds` and `oof` were asked for."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from prospicio_cli.errors import InputError
from prospicio_cli.settings.checks import only_with, refuse_if

DEFAULT_FOLDS = 5
DEFAULT_WORK = Path(".prospicio-work")

Executor = Literal["local", "slurm"]

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_seconds(text: str) -> float:
    """Raises ValueError, which both the options and the models file turn into their own error."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd]?)", text.strip())
    if not match or not float(match[1]):
        raise ValueError(f"{text!r} is not a time such as 90 (seconds), 20m, 2h or 1d")
    return float(match[1]) * _SECONDS[match[2]]


@dataclass(frozen=True, kw_only=True)
class Folding:
    """How to divide the rows."""

    k: int | None = None
    stratify: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    block_size: float | None = None
    group: str | None = None
    no_group: bool = False
    repeats: int | None = None
    per: str | None = None
    time: str | None = None
    period: str | None = None
    unordered: bool = False

    def __post_init__(self) -> None:
        refuse_if(bool(self.per and self.time), "--per and --time exclude each other.")
        refuse_if(bool(self.group and self.no_group), "--group and --no-group exclude each other.")
        only_with("--period", self.period, "--time", bool(self.time))
        only_with("--unordered", self.unordered or None, "--time", bool(self.time))
        if self.time and not self.period:
            raise InputError(
                "--time needs --period.", fix="Give a number, 7d, week, month, quarter or year."
            )
        only_with("--block-size", self.block_size, "--blocks", bool(self.blocks))
        if self.blocks and not len(self.blocks) == len(set(self.blocks)) == 2:
            raise InputError("--blocks takes two columns.", fix="Name them, as in --blocks x,y.")
        if self.blocks and not 0 < (self.block_size or 0) < math.inf:
            raise InputError(
                "--blocks needs a --block-size above 0.",
                fix="Give a block's side, in the unit of the coordinates.",
            )
        fixed = "--per" if self.per else "--time" if self.time else None
        drawn = {
            "--k": self.k,
            "--stratify": self.stratify,
            "--repeats": self.repeats,
            "--blocks": self.blocks,
        }
        for option, given in drawn.items():
            refuse_if(bool(fixed and given), f"{option} has no effect with {fixed}.")

    @property
    def is_ordered(self) -> bool:
        return bool(self.time) and not self.unordered

    @property
    def columns(self) -> dict[str, str | None]:
        """By the option that names each."""
        return {
            "--group": self.group,
            "--per": self.per,
            "--time": self.time,
        }


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Which members to fit, and where."""

    models: Path | None = None
    work: Path | None = None
    executor: Executor | None = None
    sbatch: str | None = None
    no_wait: bool = False
    fresh: bool = False
    time_limit: float | None = None  # Seconds for one attempt at one task.
    retries: int | None = None

    def __post_init__(self) -> None:
        on_slurm = {"--sbatch": self.sbatch, "--no-wait": self.no_wait or None}
        for option, text in on_slurm.items():
            only_with(option, text, "--executor slurm", self.executor == "slurm")
        for option, given in (
            ("--work", self.work),
            ("--executor", self.executor),
            ("--time-limit", self.time_limit),
            ("--retries", self.retries),
            ("--fresh", self.fresh or None),
        ):
            only_with(option, given, "--models", self.models is not None)


@dataclass(frozen=True, kw_only=True)
class NewData:
    """Rows to predict with members that were fitted on all the data, each file with its output."""

    paths: tuple[str, ...] = ()
    outs: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        only_with("--test", self.paths, "--test-out", bool(self.outs))
        only_with("--test-out", self.outs, "--test", bool(self.paths))
        if len(self.paths) != len(self.outs):
            raise InputError(
                f"There are {len(self.paths)} of --test and {len(self.outs)} of --test-out.",
                fix="Give each file its own output, in the same order.",
            )


@dataclass(frozen=True, kw_only=True)
class Oof:
    keep: tuple[str, ...] = ()
    min_train: int | None = None
    gap: int | None = None
    save_members: Path | None = None
