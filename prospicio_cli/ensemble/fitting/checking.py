"""Sums up the held-out rows, all together and for each subset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from prospicio_cli.ensemble.fitting.applying import combine
from prospicio_cli.ensemble.fitting.recipe import Recipe
from prospicio_cli.ensemble.methods.median import Median
from prospicio_cli.ensemble.model.combiner import equal_weights
from prospicio_cli.ensemble.model.comparison import Comparison, compare
from prospicio_cli.ensemble.model.training import LabelledPredictions, sections
from prospicio_cli.ensemble.model.verdicts import MEDIAN
from prospicio_cli.errors import counted
from prospicio_cli.journal import Journal
from prospicio_cli.stats.comparison.entries import ScoredEntries


@dataclass(frozen=True, eq=False)
class HeldOutCheck:
    entries: ScoredEntries
    overall: Comparison
    groups: dict[str, Comparison]
    whole: LabelledPredictions  # What the entries are of.
    # If a validation chose them: the weights in each time fold, by the label of their subset.
    by_time: Mapping[str, Mapping[str, Mapping[str, float]]] = field(default_factory=dict)

    def parts(self) -> Iterable[tuple[str, ScoredEntries]]:
        return fitted_parts(self.entries, self.whole, is_grouped=bool(self.whole.layout.by))


def fitted_parts(
    entries: ScoredEntries, whole: LabelledPredictions, *, is_grouped: bool
) -> Iterable[tuple[str, ScoredEntries]]:
    """The entries of each set of weights, by its label."""
    return sections(entries, whole.by) if is_grouped else [("", entries)]


def check_held_out(
    entries: ScoredEntries, whole: LabelledPredictions, recipe: Recipe
) -> HeldOutCheck:
    """whole: the predictions that the entries are of."""
    metric, folds = recipe.metric if recipe.options.metric else None, entries.data.folds
    if (folds and folds.ordered) or recipe.training.reading.missing == "rescale":
        entries = _with_median(entries)
    overall = compare(entries, metric)
    if np.isinf(overall.loss):
        _warn_of_infinite_loss(entries, whole, recipe.context.journal)
    parts = sections(entries, whole.by) if whole.layout.by else ()
    return HeldOutCheck(
        entries, overall, {label: compare(own, metric) for label, own in parts}, whole
    )


def _with_median(entries: ScoredEntries) -> ScoredEntries:
    """It learns nothing, so it needs no folds. It includes members that the fit left out."""
    data = entries.data
    if data.response.is_log_density:
        return entries

    blend = combine(Median(equal_weights(data.members)), data)
    losses = np.zeros(entries.counted.shape)
    losses[entries.counted] = replace(entries, blend=blend).ensemble_losses
    return replace(entries, rivals={MEDIAN: losses} | entries.rivals)


def _warn_of_infinite_loss(
    entries: ScoredEntries, whole: LabelledPredictions, journal: Journal
) -> None:
    rows = np.nonzero(entries.counted)[1][np.isinf(entries.ensemble_losses)]
    cause = "the members that had weight without its fold all give it a log density of -inf"
    journal.warn(
        f"The ensemble's held-out loss is infinite at {whole.place(int(rows[0]))} "
        f"({counted(rows.size, 'such row')}): "
        f"{cause if entries.response.is_log_density else 'its error is too large'}."
    )
