"""What every command is told."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from prospicio_cli.errors import InputError
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import Range, check_ranges, refuse_if


@dataclass(frozen=True, kw_only=True)
class Run:
    out: Path | None = None
    to_stdout: bool = False  # Asked for with -o -. Tables go there anyway.
    json: bool = False
    jobs: Annotated[int | None, Range(1, 1024)] = None
    seed: Annotated[int, Range(0, 2**31 - 1)] = 0
    journal: Journal = field(default_factory=Journal)

    def __post_init__(self) -> None:
        check_ranges(self)

    def require_file_for_fit(self) -> None:
        if self.to_stdout:
            raise InputError(
                "-o - would save no fit: the weights go to stdout.",
                fix="Give -o a file, or leave it out.",
            )

    def require_room_for_table(self) -> None:
        refuse_if(self.json and not self.out, "--json needs -o: the table would also go to stdout.")
