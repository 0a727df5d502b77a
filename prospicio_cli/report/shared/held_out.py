"""What the terminal and the page both say of the held-out rows."""

import math

from prospicio_cli.ensemble.model.comparison import (
    CONSTANT,
    ENSEMBLE,
    Comparison,
    Standing,
    beside_ensemble,
)
from prospicio_cli.ensemble.model.record import FitRecord, Result
from prospicio_cli.ensemble.model.verdicts import (
    MEAN,
    MEDIAN,
    NO_COVARIATES,
    PICKED,
    STACK,
    UNLIMITED,
    gain_verdict,
)
from prospicio_cli.ensemble.validation.coverage import Coverage
from prospicio_cli.errors import counted
from prospicio_cli.report.shared import text
from prospicio_cli.stats.comparison.differences import CONFIDENCE

MOST_MEMBERS_SHOWN = 25
MOST_GROUPS_IN_FULL = 6  # More are summarised, a line to each.
_NAMES = {
    MEDIAN: "median of those present",
    MEAN: "plain mean",
    PICKED: "member picked per fold",
    CONSTANT: "best constant",
    UNLIMITED: "with no limit on members",
    STACK: "constant weights by stack",
    NO_COVARIATES: "hstack without covariates",
}


def held_out_heading(fit: FitRecord) -> str:
    found, name = fit.overall.comparison, fit.kind.loss.name
    rows = f" on {counted(found.rows, 'row')}" if found else ""
    side = "on earlier folds" if fit.layout.time_fold else "without the fold"
    side = f"inside scheme {fit.scheme}" if fit.scheme else side
    return f"Held-out {name}{rows}, with each choice made {side} (lower is better):"


def held_out_losses(result: Result) -> list[list[str]]:
    """The header, then a row for each contender. A fit need not hold its members' losses."""
    if result.comparison:
        return comparison_rows(result.comparison, MOST_MEMBERS_SHOWN, with_tests=False)
    losses = result.held_out.losses.items() if result.held_out else ()
    return [
        ["", "loss"],
        *([_NAMES.get(who, who), text.number(loss)] for who, loss in losses if loss is not None),
    ]


def comparison_rows(
    found: Comparison, most: int | None, *, with_tests: bool = True
) -> list[list[str]]:
    """The header, then the ensemble, the closest members and the rivals. Column 5 is text."""

    def row(name: str, own: Standing, rival: str | None = None) -> list[str]:
        name += f" ({counted(own.rows, 'row')})" if own.rows else ""
        cells = [name, text.number(own.loss), text.number(own.score)]
        if not with_tests:
            return cells
        difference = own.difference
        is_beaten = found.clearly_beats(rival) if rival else difference.is_gain
        reading = "better" if is_beaten else "worse" if difference.is_loss else "unclear"
        return [*cells, *map(text.rounded, (difference.value, difference.se)), reading]

    shown = found.closest_first[:most]
    hidden = len(found.members) - len(shown)
    header = [
        "",
        "loss",
        found.metric or "",
        *["ensemble minus it", "se", "ensemble is"] * with_tests,
    ]
    rows = [
        [ENSEMBLE, text.number(found.loss), text.number(found.score)],
        *(row(beside_ensemble(name), found.members[name]) for name in shown),
        *[[f"({counted(hidden, 'more member')})"]] * bool(hidden),
        *(row(_NAMES[name], own, name) for name, own in found.rivals.items()),
    ]
    return [header, *(cells + [""] * (len(header) - len(cells)) for cells in rows)]


def how_judged(found: Comparison) -> str:
    said = f"Judged at {CONFIDENCE:.0%} confidence, with standard errors (se) by {found.errors_by}."
    if any(own.rows for own in found.members.values()):
        said += " A member with fewer rows is compared with the ensemble on those rows alone."
    return said


def group_verdicts(groups: dict[str, Comparison]) -> list[list[str]]:
    """The header, then a row for each group. Columns 0, 4 and 7 are text."""
    metric = next(iter(groups.values())).metric or ""
    rows = [
        ["group", "rows", "loss", metric, "closest member", "ensemble minus it", "se", "verdict"]
    ]
    for label, found in groups.items():
        difference = found.members[closest := found.closest_first[0]].difference
        figures = f"{found.rows:,}", text.number(found.loss), text.number(found.score)
        test = map(text.rounded, (difference.value, difference.se))
        rows.append([label, *figures, closest, *test, gain_verdict(found).words.partition(":")[0]])
    return rows


def coverage_words(found: Coverage | None, rows: str) -> list[str]:
    if found is None:
        return []
    what, size = ("sets of labels", "size") if found.of_sets else ("intervals", "width")
    return [
        f"Coverage: the ensemble's {100 * found.level:g}% {what} held the truth in "
        f"{found.covered:.1%} of {rows}, at a mean {size} of {text.rounded(found.size)}."
    ]


def best_member_words(found: Comparison | None) -> list[str]:
    if found is None or not found.members:
        return []
    best = found.members[name := found.closest_first[0]]
    said, gap = f"The best member is {name!r}.", best.difference
    if gap.value == 0 or not math.isfinite(gap.value):
        return [said]
    rows = " on the rows that it predicts" * bool(best.rows)
    error = f" (standard error {text.rounded(gap.se)})" * math.isfinite(gap.se)
    side = "lower" if gap.value < 0 else "higher"
    return [f"{said} The ensemble's loss{rows} is {side} by {text.rounded(abs(gap.value))}{error}."]


def limit_words(found: Comparison | None) -> list[str]:
    if found is None or UNLIMITED not in found.rivals:
        return []
    cost = found.rivals[UNLIMITED].difference
    return [
        f"The limit on members {'raises' if cost.value >= 0 else 'lowers'} the held-out loss by "
        f"{text.rounded(abs(cost.value))} (standard error {text.rounded(cost.se)})."
    ]
