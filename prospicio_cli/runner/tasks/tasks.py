"""A task is one member on one split. Its key covers all that its predictions depend on."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.raw_data.table import FeatureTable, TrainingData
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.base.sketch import Hashes
from prospicio_cli.stats.folds.making import RowSplit

# Raise this when the same task would give other predictions, so that old results are not reused.
_FORMAT = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class NewSplit:
    """Rows of the data to fit on, and another table to predict."""

    label: str
    train: Ints
    test: FeatureTable
    keeps_models: bool = False  # Whether its estimators stay in the work folder, as fitted.


@dataclass(frozen=True, eq=False)
class Job:
    """Every member on every split."""

    data: TrainingData
    members: Sequence[Member]
    splits: Sequence[RowSplit | NewSplit]


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    key: str
    member: Member  # With its features, time limit and retries filled in.
    label: str  # Of the split.
    seed: int
    job: int
    split: int
    shape: tuple[int, int]  # (n_outputs, n_test_rows)
    keeps_model: bool

    def __str__(self) -> str:
        return f"member {self.member.name!r}, {self.label}"


def plan_tasks(job: Job, position: int, seed: int) -> Iterator[Task]:
    """Split by split. A key covers only the rows and columns that its task is shown."""
    data = job.data
    targets = [*data.truth, *data.weight_columns.values()]
    target_hashes = joint_hashes([arrow.from_numpy(values) for values in targets])
    selections = {member.features or () for member in job.members}
    known = {names: _row_hashes(data.table.only(names)) for names in selections}
    common = (_FORMAT, seed, data.outcome, data.weight_name, tuple(data.table.keys.parts))
    weighed_by = [
        (name, name == data.count_name, name == data.exposure_name) for name in data.weight_columns
    ]
    described = []
    for member in job.members:
        names = member.features or ()
        types = [(name, str(data.table.features[name].type)) for name in names]
        shown = {*names, *data.outcome.variables, *data.table.keys.parts, *data.weight_columns}
        order = [name for name in data.order if name in shown]
        described.append(repr((common, member.identity(), types, order, *weighed_by)).encode())
    for index, split in enumerate(job.splits):
        digests = {}
        for names, hashes in known.items():
            test = split.test
            unseen = (
                _row_hashes(test.only(names)) if isinstance(test, FeatureTable) else hashes[test]
            )
            parts = (hashes[split.train], target_hashes[split.train], unseen)
            digests[names] = b"".join(hashlib.sha256(part.data).digest() for part in parts)
        for member, description in zip(job.members, described, strict=True):
            keeps = (
                isinstance(split, NewSplit)
                and split.keeps_models
                and isinstance(member.model, Estimator)
            )
            content = description + digests[member.features or ()] + bytes(keeps)
            yield Task(
                key=hashlib.sha256(content).hexdigest()[:32],
                member=member,
                label=split.label,
                seed=seed,
                job=position,
                split=index,
                shape=(len(data.outcome.outputs), len(split.test)),
                keeps_model=keeps,
            )


def _row_hashes(table: FeatureTable) -> Hashes:
    return joint_hashes([*table.keys.parts.values(), *table.features.values()])


def joint_hashes(columns: Sequence[Column]) -> Hashes:
    """Each column is hashed alone first, so that moving text to the next column shows."""
    words = []
    for column in columns:
        if column.type == pa.float64():
            values = arrow.to_numpy(column, np.float64, np.nan)
        else:
            values = Ids({"": column}).hashes()
        words.append(arrow.from_numpy(values.view(np.int64)))
    return Ids({str(position): word for position, word in enumerate(words)}).hashes()
