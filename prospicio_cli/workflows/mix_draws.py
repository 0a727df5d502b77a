"""`prospicio predict --mix-draws`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from prospicio_cli.ensemble.fitting.applying import require_covariates
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.predictor import require_weights
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.draws.join import join_to_draws
from prospicio_cli.files.draws.members import Draws, MemberDraws
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.joins.merging import role_labels
from prospicio_cli.files.joins.rows import Rows
from prospicio_cli.files.tables.arrow import from_numpy
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.writer import TABLE_FORMATS, output_format, write_array, write_table
from prospicio_cli.files.values.covariates import read_covariates
from prospicio_cli.journal import Journal
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings.checks import only_with, refuse_if
from prospicio_cli.settings.reading import InputOptions, given_options
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.covariates import Covariates, take_covariates
from prospicio_cli.stats.draws.mixing import choose_members
from prospicio_cli.stats.folds.folds import rows_by_code
from prospicio_cli.stats.parallel import slices

_FOR_A_TABLE = {"PRED", "--covariates", "--id", "--by", "--where"}
_BATCH_VALUES = 1 << 18


def run_mix_draws(
    fit_path: Path, draws: Sequence[str], parameter: str | None, reading: InputOptions, run: Run
) -> None:
    """draws: NAME=GLOB for each member with weight. The output is draws by rows, as they are."""
    run.require_room_for_table()
    ensemble, journal = open_fit(fit_path, None), run.journal
    fit = ensemble.record
    _require_a_mixture(ensemble)
    table = _open_table(fit, reading)
    given = MemberDraws(draws, parameter, "y_rep", reading.spelling, journal)
    check_output(run.out, [fit_path, *given.paths(), *(table.paths() if table else [])])
    extension = output_format(run.out, (*TABLE_FORMATS, ".npy"))
    rows = join_to_draws(given.ids, table, fit.layout, reading, journal) if table else None
    weights = _weights(ensemble, rows, len(given.ids), journal)
    _require_members(fit, weights, given)
    members = [given.read(name) for name in weights]
    n_draws, n_rows, rng = min(map(len, members)), len(given.ids), np.random.default_rng(run.seed)
    if n_draws < max(map(len, members)):
        journal.warn("The members' numbers of draws differ, so the mixture has the smallest.")
    chosen = choose_members(np.stack(list(weights.values())), n_draws, rng)
    if run.out and extension == ".npy":
        write_array(run.out, _mixed(members, chosen, rng))
    else:
        _write_draws_table(run.out, given.columns, n_draws, _mixed(members, chosen, rng))
    journal.note(f"Mixed {counted(n_draws, 'draw')} of {counted(n_rows, 'row')}.")
    if run.json:
        shares = {name: float(np.mean(chosen == member)) for member, name in enumerate(weights)}
        print_json(
            {"rows": n_rows, "draws": n_draws, "shares": shares, "warnings": journal.warnings}
        )


def _require_a_mixture(ensemble: Ensemble) -> None:
    if not ensemble.is_mixture:
        raise InputError(
            f"A fit by {ensemble.method.name} is not a mixture, so there is none to draw from.",
            fix="Fit with --method stack, or another method whose weights sum to 1.",
        )
    if ensemble.record.by_variable:
        raise InputError(
            "The fit has weights for each response, and draws do not say which they are of.",
            fix="Fit one response at a time, or leave out --by variable.",
        )


def _open_table(fit: FitRecord, reading: InputOptions) -> Source | None:
    """The table that each row's weights come from, if they vary."""
    varies = bool(fit.groups or fit.hierarchy)
    for flag in given_options(reading):
        refuse_if(flag not in _FOR_A_TABLE, f"{flag} has no effect with --mix-draws.")
        only_with(flag, True, "weights that vary by row", varies)
    only_with("--by", reading.layout.by, "a fit made with it", bool(fit.groups))
    paths = [*reading.paths, *filter(None, [reading.covariates])]
    if varies and len(paths) != 1:
        needed = filter(None, [fit.layout.by, *fit.layout.continuous, *fit.layout.discrete])
        raise InputError(
            f"The weights depend on {listed(needed)}, so --mix-draws needs one table of them.",
            fix="Give one file, with a row for each column of draws, as --covariates FILE.",
        )
    return open_source(paths[0], reading.spelling) if varies else None


def _weights(
    ensemble: Ensemble, rows: Rows | None, n_rows: int, journal: Journal
) -> dict[str, Floats]:
    """Each member's weight in each row, if it has any."""
    fit = ensemble.record
    covariates: Covariates = ()
    codes, labels = np.zeros(n_rows, dtype=np.intp), [""]
    if rows and ensemble.coding:
        covariates = read_covariates(rows, rows.files, fit.layout, ensemble.coding)
    elif rows and (by := role_labels(rows, rows.files, "by", list(fit.groups))):
        name = rows.files[0].frame.source.name
        require_weights(ensemble, *by, lambda row: f"{name}: {rows.describe(row)}")
        codes, labels = by[0].astype(np.intp), by[1]
    weights = {member: np.zeros(n_rows) for member in sorted(fit.members)}
    for label, own in zip(labels, rows_by_code(codes, len(labels)), strict=True):
        if own.size:
            combiner, at = ensemble.combiners[label], take_covariates(covariates, own)
            require_covariates(combiner, at, journal)
            for member, row in zip(combiner.used, combiner.at(at).row_weights, strict=True):
                weights[member][own] = row
    return {member: row for member, row in weights.items() if row.any()}


def _require_members(fit: FitRecord, weights: dict[str, Floats], given: MemberDraws) -> None:
    names = [member.name for member in fit.overall.members]
    if unknown := [name for name in given.files if name not in names]:
        raise InputError(
            f"The fit has no member {listed(unknown)}; it has {listed(names)}.",
            fix="Correct the name in --mix-draws NAME=GLOB.",
        )
    if absent := [name for name in weights if name not in given.files]:
        raise InputError(
            f"There are no draws for {listed(absent)}, which the fit gives weight.",
            fix="Repeat --mix-draws NAME=GLOB for each.",
        )


def _mixed(members: Sequence[Draws], chosen: Ints, rng: np.random.Generator) -> Iterator[Floats]:
    """The mixture's draws in batches of (n_draws, n_rows)."""
    n_draws, n_rows = chosen.shape
    shuffles = [rng.permutation(len(draws))[:n_draws] for draws in members]
    for batch in slices(n_draws, max(_BATCH_VALUES // n_rows, 1)):
        mixed = np.empty(chosen[batch].shape)
        for member, (draws, shuffle) in enumerate(zip(members, shuffles, strict=True)):
            own = chosen[batch] == member
            some = own.any(axis=1)
            mixed[some] = np.where(own[some], draws.take(shuffle[batch][some]), mixed[some])
        yield mixed


def _write_draws_table(
    path: Path | None, names: Sequence[str], n_draws: int, batches: Iterator[Floats]
) -> None:
    """All at once, since every batch of a table has a cost for each column."""
    by_row, start = np.empty((len(names), n_draws)), 0
    for batch in batches:
        by_row[:, start : start + len(batch)] = batch.T
        start += len(batch)
    columns = zip(names, map(from_numpy, by_row), strict=True)
    write_table(path, [[("draw", from_numpy(np.arange(n_draws) + 1)), *columns]])
