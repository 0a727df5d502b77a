"""A table of raw rows, read as the table of predictions that saved members make of it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, ProspicioError, listed
from prospicio_cli.files.raw_data.new_data import NewDataReader
from prospicio_cli.files.raw_data.oof_output import (
    id_columns,
    id_names,
    member_column_names,
    member_columns,
    target_names,
)
from prospicio_cli.files.raw_data.rows import keyed_rows
from prospicio_cli.files.raw_data.table import FeatureTable
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.tables.names import KEPT, find_column
from prospicio_cli.files.tables.source import EMPTY_ROWS, Batch, Source
from prospicio_cli.runner.saved.folder import SavedMembers, feature_hashes
from prospicio_cli.runner.worker.environment import PREDICTOR, supervisor_variables
from prospicio_cli.runner.worker.pickles import Runnable
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions, Layout
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.sketch import Hashes, are_among
from prospicio_cli.stats.parallel import stream_map
from prospicio_cli.worker_process import WorkerDiedError, WorkerProcess


class MemberSource(Source):
    """Its columns are those of `oof --test`, with every raw column kept."""

    def __init__(
        self,
        saved: SavedMembers,
        names: Sequence[str],
        raw: Source,
        reading: InputOptions,
        *,
        scoring: bool,
    ) -> None:
        """scoring: offer the targets, and watch for rows that the members were fitted on."""
        super().__init__(raw.name, raw.path)
        manifest, self._saved, self._raw, self._where = saved.manifest, saved, raw, reading.where
        needed = dict.fromkeys(f for name in names for f in manifest.members[name].features)
        self._reader = NewDataReader(raw, saved.columns, reading.layout, needed)
        self._ids = id_names(list(self._reader.roles.of("id")) or ["id"])
        self._carried = {KEPT + column.removeprefix(KEPT): column for column in raw.columns}
        if scoring and not reading.truth:
            self._carried |= self._known_columns(reading.layout)
        self._outputs = {name: member_column_names([name], manifest.outcome) for name in names}
        predicted = [column for own in self._outputs.values() for column in own]
        self._set_columns(list(dict.fromkeys([*self._ids, *self._carried, *predicted])))
        self.decimal = raw.decimal
        self.metadata = manifest.notes | EMPTY_ROWS | {"id": "\n".join(self._ids)}
        self._is_watching = scoring
        self._seen: list[Hashes] = []

    def _known_columns(self, layout: Layout) -> dict[str, str]:
        variables, columns = self._saved.manifest.outcome.variables, self._raw.columns
        named = layout.target or variables
        if len(named) != len(variables) or not all(find_column(name, columns) for name in named):
            raise InputError(
                f"Scoring needs the target {listed(variables)}; {self.name} has "
                f"{listed(columns, 12)}.",
                fix=f"Add it, name it with {option('target')}, or give {option('truth')}.",
            )
        in_order = variables if set(named) == set(variables) else named
        names = dict(zip(target_names(variables), in_order, strict=True))
        found = {name: find_column(own, columns) for name, own in names.items()}
        if self._saved.manifest.group:
            found["group"] = find_column(self._saved.manifest.group, columns)
        return {name: column for name, column in found.items() if column}

    def files(self) -> list[Path]:
        return self._raw.files()

    def paths(self) -> list[Path]:
        return [*self._raw.paths(), *self._saved.paths()]

    def type_of(self, column: str) -> Any:
        if column in self._carried:
            return self._raw.type_of(self._carried[column])
        return pa.string() if column in self._ids else pa.float64()

    def were_trained_on(self) -> bool | None:
        if not self._seen:
            return None
        return are_among(*self._saved.manifest.training_rows, np.concatenate(self._seen))

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        wanted = set(columns)
        names = [name for name, own in self._outputs.items() if not wanted.isdisjoint(own)]
        with closing(_Workers(self._saved, names)) as workers:
            frames = self._reader.frames(self._where)
            for batch in stream_map(partial(self._predicted, workers), frames):
                yield {column: batch[column] for column in columns}

    def _predicted(self, workers: "_Workers", frame: Frame) -> Batch:
        rows, outcome = keyed_rows(frame, self._reader.roles), self._saved.manifest.outcome
        batch = {name: frame.raw[column] for name, column in self._carried.items()}
        batch |= dict(id_columns(rows.keys))
        if not workers.names:
            return batch
        new = self._reader.with_features(rows)
        values = np.empty((len(outcome.outputs), len(workers.names), 0))
        if len(new.table):
            values = workers.predict(new.table)
        if self._is_watching and new.table.features.keys() == self._saved.columns.types.keys():
            self._seen.append(feature_hashes(new.table))
        return batch | dict(member_columns(workers.names, outcome, new.spread_out(values)))


class _Workers:
    """Processes that hold the members, one for each batch in hand. Their output stays off ours."""

    def __init__(self, saved: SavedMembers, names: Sequence[str]) -> None:
        self.names, self._exits = names, ExitStack()
        self._idle: SimpleQueue[WorkerProcess] = SimpleQueue()
        manifest = saved.manifest
        self._folder, self._outcome = saved.contents / manifest.working_folder, manifest.outcome
        self._members = [
            Runnable(saved.contents / one.file, saved.contents / one.module_folder, one.features)
            for one in (manifest.members[name] for name in names)
        ]

    def predict(self, table: FeatureTable) -> Floats:
        """Shape (n_outputs, n_members, n_rows)."""
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = self._exits.enter_context(
                closing(WorkerProcess(PREDICTOR, supervisor_variables()))
            )
        try:
            answers = list(worker.ask(self._folder, self._members, self._outcome, table))
        except WorkerDiedError as death:
            raise ProspicioError(death.describe("runs the saved members")) from None
        self._idle.put(worker)
        for name, (_, failure) in zip(self.names, answers, strict=True):
            if failure:
                raise ProspicioError(
                    f"The saved member {name!r} failed: {failure}",
                    fix="Check these rows against the ones that it was fitted on.",
                )
        return np.stack([values for values, _ in answers], axis=1)

    def close(self) -> None:
        self._exits.close()
