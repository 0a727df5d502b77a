"""Splits a dataset into the groups of `--by`, and settles the gaps within each."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.predictions.reader import Dataset, Labelled
from prospicio_cli.files.tables.names import natural_order
from prospicio_cli.settings import Missing
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import LPD
from prospicio_cli.stats.folds.folds import rows_by_code

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Group:
    """Predictions with no gaps, and where they lie in the dataset."""

    label: str | None
    data: Predictions
    rows: Ints
    variables: slice
    members: Ints


def find_gaps(values: Floats, n_variables: int) -> Bools | None:
    """(n_variables, n_members, n_rows), or None if there are none."""
    if not np.isnan(values.min(initial=0)):
        return None
    return any_along(np.isnan(values).reshape(n_variables, -1, *values.shape[1:]), 1)


def find_predicted(values: Floats, n_variables: int) -> Bools:
    """The entries that some member predicts, (n_variables, n_rows)."""
    return any_along(~np.isnan(values).reshape(n_variables, -1, values.shape[-1]), 1)


def split_groups(dataset: Labelled) -> Iterator[Group]:
    """One group, or one for each value of `--by`. Each is copied only when it is reached."""
    data = dataset.data
    every = Group(
        label=None,
        data=data,
        rows=np.arange(data.n_rows),
        variables=slice(0, len(data.variables)),
        members=np.arange(len(data.members)),
    )
    if dataset.by is not None:
        codes, labels = dataset.by
        pairs = zip(labels, rows_by_code(codes + 1, len(labels) + 1)[1:], strict=True)
        ordered = sorted(pairs, key=lambda pair: natural_order(pair[0]))
        return (replace(every, label=n, data=data.take(r), rows=r) for n, r in ordered if r.size)
    if dataset.layout.by is not None:
        return (
            replace(every, label=name, data=data.with_variable(v), variables=slice(v, v + 1))
            for v, name in enumerate(data.variables)
        )
    return iter([every])


def complete_groups(
    dataset: Dataset, missing: Missing | None, cells: Bools | None
) -> Iterator[Group]:
    """cells: (n_variables, n_folds); gaps in the cells that it does not admit do not matter."""
    if dataset.by is not None and missing != "drop-rows":
        loose = np.flatnonzero(dataset.by[0] < 0)
        loose = loose[~np.isnan(dataset.data.values[..., loose]).all(axis=(0, 1))]
        if loose.size:
            raise _gap(f"{_row(dataset, loose[0])} has no {dataset.layout.by!r}", loose.size)
    for group in split_groups(dataset):
        if group.label is not None and np.isnan(group.data.values).all():
            log.warning("No member predicts group %r, so it is left out.", group.label)
        else:
            own = None if cells is None else cells[group.variables]
            yield _completed(dataset, group, missing, own)


def _completed(
    dataset: Dataset, group: Group, missing: Missing | None, cells: Bools | None
) -> Group:
    data = group.data
    present = data.present.copy()
    counts = present.copy()  # The entries whose gaps matter.
    if cells is not None and data.folds:
        counts &= cells.take(data.folds.of_row, axis=1) | (data.folds.of_row < 0)
    if data.row_weights is not None:
        present &= data.row_weights != 0
    kept = np.ones(len(data.members), dtype=bool)
    if (gaps := find_gaps(data.values, len(data.variables))) is not None:
        predicted = find_predicted(data.values, len(present))
        if unpredicted := int((~predicted.any(axis=0)).sum()):
            log.info("Left out %s that no member predicts.", counted(unpredicted, "row"))
        present &= predicted
        if group.label is not None:
            kept &= ~gaps.all(axis=(0, 2))
        gaps &= kept[:, None]
        faulty = gaps & (present & counts)[:, None]
        if missing == "drop-members":
            kept &= ~faulty.any(axis=(0, 2))
        elif missing == "drop-rows":
            present &= ~faulty.any(axis=(0, 1))
            _note_dropped(int(faulty.any(axis=(0, 1)).sum()), "a member's prediction")
        elif faulty.any():
            raise _member_gap(dataset, group, faulty)
        present &= ~gaps[:, kept].any(axis=1)
        if not kept.all():
            log.warning(
                "Left out for lack of predictions%s: %s.",
                "" if group.label is None else f" in group {group.label!r}",
                listed(np.array(data.members)[~kept]),
            )
    data = data.with_members(kept)
    for what, absent in _absences(data):
        faulty = absent & present & counts
        if faulty.any() and missing != "drop-rows":
            variable, row = np.argwhere(faulty)[0]
            place = _row(dataset, group.rows[row])
            if what == "target" and dataset.targets:
                place = dataset.targets.origin(group.variables.start + variable, group.rows[row])
            raise _gap(f"{place} has no {what}", int(faulty.any(axis=0).sum()))
        _note_dropped(int(faulty.any(axis=0).sum()), f"a {what}")
        present &= ~absent & ~faulty.any(axis=0)
    group = replace(group, data=replace(data, present=present), members=np.flatnonzero(kept))
    _require_enough(dataset, group)
    return group if present.all() else _without_absent(group)


def _absences(data: Predictions) -> Iterator[tuple[str, Bools]]:
    yield "target", np.isnan(data.truth)
    if data.folds:
        yield "fold", data.folds.of_row < 0
    if data.groups is not None:
        yield "group", data.groups < 0
    if data.row_weights is not None:
        yield "row weight", np.isnan(data.row_weights)
    if data.response is LPD and data.members and np.isneginf(data.values[:, 0]).any():
        yield "density above zero under any member", ~any_along(~np.isneginf(data.values), 1)


def _without_absent(group: Group) -> Group:
    rows = np.flatnonzero(group.data.present.any(axis=0))
    data = group.data.take(rows)
    for variable, present in enumerate(data.present):
        data.values[data.outputs_of(variable), :, ~present] = 0
        data.truth[variable, ~present] = 0
    return replace(group, data=data, rows=group.rows[rows])


def _require_enough(dataset: Dataset, group: Group) -> None:
    name = dataset.matrix.pieces[0].frame.source.name
    where = "" if group.label is None else f" in group {group.label!r}"
    if len(group.data.members) < 2:
        raise InputError(
            f"{name}: an ensemble needs two members, and there is "
            f"{'only ' + listed(group.data.members) if group.data.members else 'none'}{where}.",
            fix="Give more files or columns, or check --use, --drop, --value and --missing.",
        )
    if not group.data.present.any():
        raise InputError(
            f"{name}: no row is left to fit on{where}.",
            fix="Check that the files share ids, and hold predictions, targets and weights.",
        )


def _note_dropped(count: int, lacking: str) -> None:
    if count:
        log.info("Left out %s without %s.", counted(count, "row"), lacking)


def _row(dataset: Dataset, row: int) -> str:
    return f"{dataset.matrix.pieces[0].frame.source.name}: {dataset.matrix.rows.describe(row)}"


def _gap(fault: str, count: int) -> InputError:
    return InputError(
        f"{fault} ({counted(count, 'such row')}).",
        fix="Fill it in, or leave such rows out with --missing drop-rows.",
    )


def _member_gap(dataset: Dataset, group: Group, faulty: Bools) -> InputError:
    variable, member, row = np.unravel_index(faulty.argmax(), faulty.shape)
    output = (group.variables.start + int(variable)) * group.data.width
    output += int(
        np.isnan(group.data.predicted(int(variable), slice(None))[:, member, row]).argmax()
    )
    return InputError(
        f"{dataset.matrix.origin(output, int(member), group.rows[row])}: no prediction "
        f"({counted(int(faulty[:, member].any(axis=0).sum()), 'such row')}).",
        fix="Predict these rows, or pass --missing drop-rows or --missing drop-members.",
    )
