"""`score`."""

from dataclasses import dataclass
from typing import Any, Unpack

from prospicio_cli.api.fit import Fit
from prospicio_cli.api.inputs import with_targets
from prospicio_cli.api.keywords import Keywords, PerRow, ScoreKeywords
from prospicio_cli.api.running import running
from prospicio_cli.ensemble.validation.leaderboard import Leaderboard
from prospicio_cli.errors import InputError
from prospicio_cli.files.scoring.leaderboard import read_leaderboard, scoring_inputs
from prospicio_cli.report.terminal.scores import score_rows, score_summary, score_text
from prospicio_cli.runner.saved.opening import through_members
from prospicio_cli.settings.validation import ScoreOptions


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """What `score` returns."""

    warnings: list[str]
    _found: Leaderboard

    @property
    def table(self) -> list[dict[str, Any]]:
        """The rows of the command's table, best first, as `pandas.DataFrame` takes them."""
        return score_rows(self._found)

    @property
    def rows_were_fitted(self) -> bool | None:
        """Whether the fit learned from some of these rows; None if there is no telling."""
        return self._found.were_fitted

    @property
    def coverage(self) -> float | None:
        """The share of the outcomes in the fit's 90% intervals or sets, or at the level asked."""
        return self._found.coverage.covered if self._found.coverage else None

    def summary(self) -> dict[str, Any]:
        """All that the command's JSON holds."""
        return score_summary(self._found) | {"warnings": self.warnings}

    def __repr__(self) -> str:
        return "\n".join([score_text(self._found), *(f"Warning: {text}" for text in self.warnings)])


def score(
    predictions: Any,
    target: PerRow = None,
    *,
    fit: Fit | None = None,
    **options: Unpack[ScoreKeywords],
) -> Scores:
    """Score members against their target, as `prospicio score` does.

    fit: its predictions join the members as `ensemble`.
    options: those of the command, such as `metric=["roc_auc", "tss"]`, `by` and `baseline`.
    """
    if fit is not None and not isinstance(fit, Fit):
        raise InputError(
            "`fit` is not a Fit.", fix="Give what `stack`, `hstack` or `load` returned."
        )
    keywords, ensemble = Keywords(options, ScoreKeywords), fit._ensemble if fit else None
    with running(keywords) as run:
        reading, scoring, held = with_targets(
            predictions, target, keywords, ensemble.record if ensemble else None
        )
        asked = ScoreOptions(
            metrics=keywords.names("metric"),
            baseline=next(iter(keywords.names("baseline")), None),
            by=reading.layout.by,
            **keywords.fields_of(ScoreOptions, "interval", "log"),
        )
        members = keywords.get("members")
        reading, held = through_members(members, ensemble, reading, run.journal, held, scoring=True)
        inputs = scoring_inputs(reading, scoring.cells, ensemble, run.journal, held)
        found = read_leaderboard(inputs, asked, run.seed)
    return Scores(list(run.journal.warnings), found)
