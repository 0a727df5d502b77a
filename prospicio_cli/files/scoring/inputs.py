"""Reads predictions whose outcomes are known, as a fit read its own if there is one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.evidence import scored_entries, were_fitted
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.files.predictions.training import TrainingInputs, read_training
from prospicio_cli.files.roles.hubs.columns import OUTPUT_TYPE
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    FOLD_ROLES,
    ROLES,
    WEIGHT_ROLES,
    named_for,
)
from prospicio_cli.files.tables.names import find_column, find_name, head_and_tail
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions, Layout, Scoring
from prospicio_cli.stats.comparison.entries import ScoredEntries


class ScoringInputs(TrainingInputs):
    """One member is enough."""

    fewest_members, needs_folds = 1, False

    def __init__(
        self,
        reading: InputOptions,
        cells: str | None,
        ensemble: Ensemble | None,
        journal: Journal,
        held: Mapping[str, Source] | None = None,
        *,
        fitted_only: bool = False,
    ) -> None:
        """fitted_only: as for a report, which leaves out members that the fit does not know."""
        self.ensemble, self.are_fitted, self.reads_kept = ensemble, False, fitted_only
        fit = ensemble.record if ensemble else None
        only_with(
            option("covariates"), reading.covariates, "an hstack fit", bool(fit and fit.hierarchy)
        )
        if ensemble and fit:
            given = Inputs(reading, journal, fitted_members=fit.members, held=held)
            hashes = {file.sha256 for file in fit.inputs}
            same_files = not held and {source.sha256() for source in given.predictions} <= hashes
            if same_files and not cells and fit.reading.cells == "file":
                journal.warn(
                    f"The fit used a file of cells. "
                    f"Without {option('cells')}, every cell counts here."
                )
            cells = cells or ("auto" if same_files and fit.reading.cells == "auto" else None)
            reading = _as_when_fitting(ensemble, reading, given, same_files)
            if not (same_files or reading.use or given.hub) and (
                fitted_only or fit.reading.use or fit.reading.drop
            ):
                reading = replace(reading, use=_members_offered(fit, given))
            self.are_fitted = same_files and {one.sha256() for one in given.sources} <= hashes
            if not fitted_only:
                _say_what_differs(fit, reading, given, journal)
        super().__init__(reading, Scoring(cells=cells), journal, held, fit.members if fit else ())
        # A file that repeats the truth's columns is one member's predictions of them.
        first = self.predictions[0]
        if self.truth and not (held or self.truth.path.samefile(first.path)):
            self.is_one_table &= not all(find_column(c, self.truth.columns) for c in first.columns)
        # Further conditions can only choose among the fitted rows.
        self.are_fitted &= set(fit.reading.where if fit else ()) <= set(self.reading.where)

    def read(self) -> tuple[PredictionsAsRead, ScoredEntries, bool | None]:
        """With the entries to score, and whether the fit learned from some of them."""
        training, _ = read_training(self, self.ensemble)
        assert isinstance(training.whole, PredictionsAsRead)
        entries = scored_entries(training, self.ensemble, self.journal)
        if self.ensemble is None:
            return training.whole, entries, None
        fitted = were_fitted(self.ensemble.record, entries, is_known=self.are_fitted)
        if not fitted and (trained := self.predictions[0].were_trained_on()) is not False:
            fitted = trained
        return training.whole, entries, fitted


def _say_what_differs(
    fit: FitRecord, reading: InputOptions, given: Inputs, journal: Journal
) -> None:
    if kept := [column for column, _ in set(reading.where) - set(given.reading.where)]:
        journal.warn(
            f"Only the rows that the fit's {option('where')} picks by {listed(sorted(kept))} are "
            f"scored. Give {option('where')} to pick others."
        )
    for role in ("group", *WEIGHT_ROLES):
        if (column := getattr(fit.layout, role)) and not named_for(reading.layout, role):
            journal.note(
                f"These rows have no {role.replace('_', ' ')} {column!r}, as the fit's had."
            )


def _members_offered(fit: FitRecord, given: Inputs) -> tuple[str, ...]:
    columns = [column for source in given.predictions for column in source.columns]
    offered = {*given.names, *columns, *(head_and_tail(column)[0] for column in columns)}
    return tuple(member for member in fit.members if member in offered)


def _as_when_fitting(
    ensemble: Ensemble, reading: InputOptions, given: Inputs, same_files: bool
) -> InputOptions:
    """The options, completed from the fit. Its choices of rows hold only for its own files."""
    fit, response = ensemble.record, ensemble.response_for(reading.response, lpd=reading.lpd)
    changes: dict[str, Any] = {"layout": _layout(fit, reading.layout, given)}
    changes |= {"lpd": True} if response.is_log_density else {"response": response.name}
    if response.name == fit.response:
        changes |= {"loss": fit.reading.loss, "power": reading.power or fit.reading.power}
    if response.is_binary and fit.classes not in ((), ("0", "1")):
        changes["positive"] = reading.positive or fit.classes[-1]
    if kinds := dict(fit.reading.where).get(OUTPUT_TYPE):
        is_chosen = any(find_name(name, [OUTPUT_TYPE]) for name, _ in reading.where)
        changes["where"] = reading.where + ((OUTPUT_TYPE, kinds),) * bool(
            given.hub and not is_chosen
        )
    if fit.reading.missing == "rescale":
        changes["missing"] = reading.missing or "rescale"
    if same_files:
        for name in ("where", "use", "drop", "missing", "folds_per_repeat"):
            changes[name] = getattr(reading, name) or getattr(fit.reading, name)
    return replace(reading, **changes)


def _layout(fit: FitRecord, asked: Layout, given: Inputs) -> Layout:
    """The fit's columns, where these files have them or the weights depend on them."""
    changes: dict[str, Any] = {}
    for role in ROLES:
        names = named_for(fit.layout, role)
        sources = [given.truth] if role == "target" and given.truth else given.sources
        found = all(any(find_column(name, s.columns) for s in sources) for name in names)
        settled = any(named_for(asked, r) for r in (FOLD_ROLES if role in FOLD_ROLES else [role]))
        # A column that these options give another role is not also what it was.
        settled |= role in WEIGHT_ROLES and any(
            find_column(name, named_for(asked, r)) for r in WEIGHT_ROLES for name in names
        )
        settled |= role == "exposure" and not found and asked.row_weight is not None
        settled |= role == "group" and asked.no_group
        is_needed = role in COVARIATE_ROLES or (role == "by" and not fit.by_variable)
        if is_needed and not (found or settled):
            other = f", or give it in {option('covariates', form='FILE')}" * (role != "by")
            raise InputError(
                f"{given.predictions[0].name} lacks {listed(names)}, which the fit's weights "
                "depend on.",
                fix=f"Add what is lacking{other}.",
            )
        if role == "exposure" and not (found or settled):
            raise InputError(
                f"{given.predictions[0].name} lacks the exposure {listed(names)}, so it is not "
                "clear whether its target is a total or a rate.",
                fix=f"Name the exposure with {option('exposure')}, or for rates with "
                f"{option('row_weight')}.",
            )
        if not settled and (found or role == "by"):
            changes[role] = getattr(fit.layout, role)
    changes["no_group"] = asked.no_group or (fit.layout.no_group and not asked.group)
    if not asked.classes and asked.class_prefix is None:
        changes |= {"classes": fit.layout.classes, "class_prefix": fit.layout.class_prefix}
    return replace(asked, **changes)
