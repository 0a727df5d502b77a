"""Settles the gaps in predictions that are to be fitted on, within each subset."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.model.gaps import refuse_gaps, report_left_out
from prospicio_cli.ensemble.model.training import Subset
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Missing
from prospicio_cli.stats.arrays import Bools, any_along
from prospicio_cli.stats.base.mixtures import with_gaps_filled
from prospicio_cli.stats.base.predictions import Predictions, find_gaps, find_predicted


@dataclass(frozen=True, kw_only=True)
class GapRules:
    missing: Missing | None
    awaits_outcomes: bool  # Whether a row without a target is one whose outcome is yet to come.
    fewest_members: int


def complete_subsets(
    read: PredictionsAsRead, rules: GapRules, cells: Bools | None, journal: Journal
) -> Iterator[Subset]:
    """cells: (n_variables, n_folds); gaps in the cells that it does not admit do not matter."""
    if read.by is not None and (loose := read.by[0] < 0).any():
        loose &= any_along(find_predicted(read.data.values, 1), 0)
        what = f"value of {read.layout.by!r}"
        refuse_gaps(loose, what, read.matrix.place, rules.missing, is_label=True)
        report_left_out(int(loose.sum()), f"a {what}", journal)
    for subset in read.subsets():
        if subset.label is not None and np.isnan(subset.data.values).all():
            journal.warn(f"No member predicts group {subset.label!r}, so it is left out.")
        else:
            own = None if cells is None else cells[subset.variables]
            subset = _completed(read, subset, rules, own, journal)
            if rules.awaits_outcomes and subset.where and np.isnan(subset.data.truth).all():
                continue
            _require_enough(read, subset, rules.fewest_members)
            subset = subset if subset.data.present.all() else _without_absent(subset)
            gaps = (
                find_gaps(subset.data.values, len(subset.data.variables))
                if rules.missing == "rescale"
                else None
            )
            yield (
                subset
                if gaps is None
                else replace(subset, data=with_gaps_filled(subset.data, gaps))
            )


def _completed(
    read: PredictionsAsRead,
    subset: Subset,
    rules: GapRules,
    cells: Bools | None,
    journal: Journal,
) -> Subset:
    data, missing = subset.data, rules.missing
    if rules.awaits_outcomes and (awaited := np.isnan(data.truth)).any():
        report_left_out(int(awaited.any(axis=0).sum()), "a known outcome", journal, subset.where)
        subset = replace(subset, data=(data := replace(data, present=data.present & ~awaited)))
    counts = data.present.copy()  # The entries whose gaps matter.
    if cells is not None and data.folds:
        counts &= cells.take(data.folds.of_row, axis=1) | (data.folds.of_row < 0)
    present, kept = _predicted(read, subset, missing, counts, journal)
    data = data.with_members(kept)
    for what, absent, place in _absences(read, subset, data):
        lacking = any_along(absent & present & counts, 0)
        refuse_gaps(lacking, what, place, missing, is_label=what in ("group", "level"))
        report_left_out(int(lacking.sum()), f"a {what}", journal, subset.where)
        present &= ~absent & ~lacking
    return replace(subset, data=replace(data, present=present), members=np.flatnonzero(kept))


def _predicted(
    read: PredictionsAsRead,
    subset: Subset,
    missing: Missing | None,
    counts: Bools,
    journal: Journal,
) -> tuple[Bools, Bools]:
    """The entries that have weight and all their predictions, and the members that stay."""
    data, where = subset.data, subset.where
    present, kept = data.present.copy(), np.ones(len(data.members), dtype=bool)
    if data.row_weights is not None:
        present &= data.row_weights != 0
    if (gaps := find_gaps(data.values, len(data.variables))) is None:
        return present, kept
    predicted = find_predicted(data.values, len(present))
    if unpredicted := int((~predicted.any(axis=0)).sum()):
        journal.warn(f"Left out {counted(unpredicted, 'row')} that no member predicts{where}.")
    present &= predicted
    if subset.label is not None:
        kept &= ~gaps.all(axis=(0, 2))
    gaps &= kept[:, None]
    faulty = gaps & (present & counts)[:, None]
    if missing == "drop-members":
        kept &= ~faulty.any(axis=(0, 2))
    elif missing == "drop-rows":
        present &= ~(lacking := any_along(faulty, (0, 1)))
        report_left_out(int(lacking.sum()), "a member's prediction", journal, where)
    elif missing == "rescale":
        kept &= (~gaps & present[:, None]).any(axis=(0, 2)) | ~present.any()
        if not kept.all():
            names = listed(np.array(data.members)[~kept])
            journal.warn(f"Left out for lack of predictions with known outcomes{where}: {names}.")
        return present, kept
    elif faulty.any():
        everywhere = np.zeros((len(read.data.variables), kept.size, read.data.n_rows), dtype=bool)
        everywhere[subset.variables][..., subset.rows] = faulty
        several = " Give one member's files as NAME=GLOB." * (len(read.matrix.files) > 3)
        raise InputError(
            f"{read.matrix.first_gap(everywhere)}: no prediction "
            f"({counted(int(faulty.any(axis=(0, 1)).sum()), 'such row')}).",
            fix=f"Predict these rows, or pass {option('missing', 'drop-rows')}, "
            f"{option('missing', 'drop-members')} or {option('missing', 'rescale')}.{several}",
        )
    if not kept.all():
        names = listed(np.array(data.members)[~kept])
        journal.warn(f"Left out for lack of predictions{where}: {names}.")
    return present & ~gaps[:, kept].any(axis=1), kept


def _absences(
    read: PredictionsAsRead, subset: Subset, data: Predictions
) -> Iterator[tuple[str, Bools, Callable[[int], str]]]:
    """What an entry may lack, where it is lacking, and how to name such a row of the subset."""

    def of_row(row: int) -> str:
        return read.matrix.place(int(subset.rows[row]))

    def of_target(row: int) -> str:
        assert read.targets is not None
        variable = subset.variables.start + int(np.isnan(data.truth[:, row]).argmax())
        return read.targets.origin(variable, int(subset.rows[row]))

    yield "target", np.isnan(data.truth), of_target
    if data.folds:
        yield "fold", data.folds.of_row < 0, of_row
    if data.groups is not None:
        yield "group", data.groups < 0, of_row
    if read.score_by is not None:
        yield f"value of {read.layout.score_by!r}", read.score_by[0][subset.rows] < 0, of_row
    if data.exposures is not None:
        yield "value of the exposure", np.isnan(data.exposures), of_row
    if data.row_counts is not None:
        yield "row count", np.isnan(data.row_counts), of_row
    if data.row_weights is not None:
        yield "row weight", np.isnan(data.row_weights), of_row
    if data.response.is_log_density and data.members and not (data.values[:, 0] > -np.inf).all():
        impossible = ~any_along(data.values > -np.inf, 1)
        yield "density above zero under any member", impossible, of_row
    for covariate in data.covariates:
        what = "covariate" if covariate.labels is None else "level"
        yield what, np.isnan(covariate.values), covariate.place


def _without_absent(subset: Subset) -> Subset:
    rows = np.flatnonzero(subset.data.present.any(axis=0))
    data = subset.data.take(rows)
    for variable, present in enumerate(data.present):
        data.values[data.outputs_of(variable), :, ~present] = 0
        data.truth[variable, ~present] = 0
    return replace(subset, data=data, rows=subset.rows[rows])


def _require_enough(read: PredictionsAsRead, subset: Subset, fewest_members: int) -> None:
    name, members = read.matrix.files[0].frame.source.name, subset.data.members
    if len(members) < fewest_members:
        needed = "an ensemble needs two members" if fewest_members > 1 else "a member is needed"
        raise InputError(
            f"{name}: {needed}, and there is "
            f"{'only ' + listed(members) if members else 'none'}{subset.where}.",
            fix=f"Give more files or columns, or check {option('use')}, {option('drop')}, "
            f"{option('value')} and {option('missing')}.",
        )
    if not subset.data.present.any():
        raise InputError(
            f"{name}: no row is left to use{subset.where}.",
            fix="Check that the files share ids, and hold predictions, targets and weights.",
        )
