"""A member's definition, as the models file gave it."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Estimator:
    module: str  # A dotted name, or the path of a .py file.
    attribute: str
    params: dict[str, Any] = field(default_factory=dict)
    text: Literal["category", "string"] | None = None
    joint: bool = False  # One fit for all the responses.


@dataclass(frozen=True, kw_only=True)
class Command:
    arguments: tuple[str, ...]
    format: Literal["csv", "parquet"] = "csv"


@dataclass(frozen=True, kw_only=True)
class Member:
    name: str
    model: Estimator | Command
    folder: Path  # Of the models file. The member runs there.
    files: dict[Path, str]  # The code that it runs, with each file's digest.
    installed: str  # A digest of the programs and packages that it runs with.
    features: tuple[str, ...] | None = None
    bag: int | None = None
    weighted: bool = True
    threads: int = 1
    # These decide when and where a task runs, and not what it returns.
    sbatch: tuple[str, ...] = ()
    time_limit: float | None = None
    retries: int | None = None

    @property
    def module_folder(self) -> Path:
        """Where an estimator's module is first looked for."""
        if isinstance(self.model, Estimator) and self.model.module.endswith(".py"):
            return (self.folder / self.model.module).parent
        return self.folder

    def identity(self) -> str:
        """Everything in the definition that its predictions depend on. It holds no path of ours."""
        code = [*self.files.values(), self.installed]
        return repr((self.name, self.model, code, self.bag, self.weighted, self.threads))

    def has_changed(self) -> bool:
        return any(file_digest(path) != digest for path, digest in self.files.items())


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"
