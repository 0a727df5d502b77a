"""Scores candidates on trials, choosing among them on each trial's fitting part alone."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import call

import numpy as np

from prospicio_cli.ensemble.fitting.held_out import Baselines, member_losses
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.workflows.validation.candidates import (
    Candidate,
    Combined,
    RecipeCandidate,
    paired_groups,
)
from prospicio_cli.workflows.validation.inner_trials import inner_trials
from prospicio_cli.workflows.validation.parts import Divider, Part, Trial

N_BASELINES = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Checked:
    """One trial. The contenders are the candidates, then the mean, best member and constant."""

    rows: Ints
    weights: Floats  # (n_rows,), summed over the responses that count.
    losses: Floats  # (n_contenders, n_rows), weighted and summed likewise.
    predictions: Floats  # (n_candidates, n_outputs, n_rows)


@dataclass(frozen=True, eq=False)
class Checker:
    candidates: Sequence[Candidate]
    base: RecipeCandidate  # Says which members and cells are eligible for the baselines.
    divider: Divider

    def check(self, trials: Sequence[Trial]) -> Iterator[Checked]:
        """The candidates go through the trials in step, and share one copy of each part."""
        latest = lru_cache(maxsize=2)(call)
        trials = [
            Trial(t.label, partial(latest, t.fitting), partial(latest, t.checking)) for t in trials
        ]
        combined = zip(*(candidate.predict(trials) for candidate in self.candidates), strict=True)
        return map(self._score, trials, combined)

    def choose(
        self, parts: Sequence[tuple[str, Callable[[], Part]]], advance: Callable[[float], None]
    ) -> list[int]:
        """For each part, the candidate that cross-validates best inside it; the first on a tie."""
        if len(self.candidates) == 1:
            return [0] * len(parts)
        latest, distinct, keys = lru_cache(maxsize=1)(call), dict[Hashable, Trial](), []
        for label, part in parts:
            inner = inner_trials(self.divider, partial(latest, part), f"{label}, inner ")
            keys.append(list(inner))
            distinct |= {key: trial for key, trial in inner.items() if key not in distinct}
        losses = {}
        for key, check in zip(distinct, self.check(list(distinct.values())), strict=True):
            losses[key] = check.losses[: len(self.candidates)].sum(axis=1)
            advance(1 / len(distinct))
        return [int(sum((losses[key] for key in own), np.zeros(1)).argmin()) for own in keys]

    def _score(self, trial: Trial, combined: Sequence[Combined]) -> Checked:
        checking, whole = trial.checking(), self.base.training.dataset.data
        size = checking.rows.size
        checked = Checked(
            rows=checking.rows,
            weights=np.zeros(size),
            losses=np.zeros((len(combined) + N_BASELINES, size)),
            predictions=np.full((len(combined), len(whole.outputs), size), np.nan),
        )
        for known, new in paired_groups(trial.fitting(), checking):
            if any(new.label not in one for one in combined):
                continue
            fitter, data = self.base.fitter(known), new.data
            side, at = fitter.cells.whole, np.searchsorted(checking.rows, new.rows)
            own = member_losses(known.data, [side.admitted])[0]
            eligible = fitter.eligible_or_best(fitter.scores(side))
            baselines = Baselines(known.data, side, eligible, own)
            for variable in np.flatnonzero(side.seen.any(axis=1)).tolist():
                present = data.present[variable]
                blends = np.stack([one[new.label][data.outputs_of(variable)] for one in combined])
                outputs = whole.outputs_of(new.variables.start + variable)
                checked.predictions[:, outputs, at[present]] = blends[..., present]
                if self.base.training.files.auto_cells and not (
                    _varies(data, variable) and _varies(known.data, variable)
                ):
                    continue
                others = baselines.predict(data.predicted(variable, slice(None)), variable)
                # Where a committee has no cut, it is scored as the plain mean.
                contenders = [*np.where(np.isnan(blends), others[0], blends), *others]
                stacked = np.stack(np.broadcast_arrays(*contenders), axis=1)[..., present]
                weights = data.weigh(present)[present]
                losses = data.response.loss.pointwise(stacked, data.truth[variable, present])
                checked.losses[:, at[present]] += losses * weights
                checked.weights[at[present]] += weights
        return checked


def _varies(data: Predictions, variable: int) -> bool:
    truth = data.truth[variable, data.present[variable]]
    return bool(truth.size and truth.min() < truth.max())
