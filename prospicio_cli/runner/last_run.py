"""The record of a finished run, which spares the same command from reading its data again.

Task keys need the data parsed, which takes seconds for a large file. Its bytes hash far faster.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from prospicio_cli.errors import ProspicioError
from prospicio_cli.files.tables.atomic import whole_output
from prospicio_cli.files.tables.source import Source
from prospicio_cli.runner.members.member import file_digest
from prospicio_cli.runner.tasks.work_folder import WorkFolder, digest
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.version import __version__


class LastRun:
    def __init__(
        self, work: WorkFolder, asked: object, sources: Sequence[Source], outputs: Sequence[Path]
    ) -> None:
        """asked: the options and members, whose repr holds all else that the outputs depend on."""
        self._work, self._asked, self._sources, self._outputs = work, asked, sources, outputs
        self._path = work.path / "runs" / f"{digest([path.resolve() for path in outputs])}.json"
        self._key = self._current_key()

    def recall(self) -> dict[str, Any] | None:
        """What `save` was given, if no input, finished task or output has changed since."""
        with suppress(OSError, ValueError, KeyError):
            record = json.loads(self._path.read_bytes())
            if record["key"] == self._key and record["left"] == self._left(record["tasks"]):
                for path in self._outputs:
                    os.utime(path)  # Else make would ask again and again for an older output.
                return dict(record["said"])
        return None

    def save(self, tasks: Sequence[str], said: dict[str, Any]) -> None:
        """Saves nothing if an input changed during the run, or a task's result was not kept."""
        with suppress(OSError, ProspicioError):
            if self._current_key() == self._key:
                record = {"key": self._key, "tasks": tasks, "left": self._left(tasks), "said": said}
                self._path.parent.mkdir(exist_ok=True)
                with whole_output(self._path) as file:
                    file.write(json.dumps(record).encode())

    def _current_key(self) -> str:
        hashes = list(ordered_map(Source.sha256, self._sources))
        return digest((__version__, self._asked, hashes))

    def _left(self, tasks: Sequence[str]) -> str:
        sizes = [self._work.result(key).stat().st_size for key in tasks]
        return digest((sizes, list(map(file_digest, self._outputs))))
