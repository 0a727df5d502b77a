"""The outcome of `validate`, as a report and as JSON."""

from typing import Any

from prospicio_cli.ensemble.model.comparison import Comparison
from prospicio_cli.ensemble.model.record import HeldOut
from prospicio_cli.ensemble.model.verdicts import PICKED, gain_verdict
from prospicio_cli.ensemble.validation.findings import Findings
from prospicio_cli.errors import counted
from prospicio_cli.report.shared import text
from prospicio_cli.report.shared.held_out import (
    MOST_MEMBERS_SHOWN,
    comparison_rows,
    coverage_words,
    group_verdicts,
    how_judged,
    limit_words,
)
from prospicio_cli.report.shared.wording import balance_words
from prospicio_cli.report.terminal.summary import (
    coverage_summary,
    differences_summary,
    members_held_out,
)
from prospicio_cli.settings.validation import SCHEMES, Setting


def validation_summary(findings: Findings) -> dict[str, Any]:
    groups = {label: _judged(found) for label, found in findings.groups.items()}
    return {
        "scheme": findings.scheme,
        **_judged(findings.overall),
        **coverage_summary(findings.coverage),
        "caveats": findings.caveats,
        "grid": [
            {**tried.setting, "loss": tried.loss, "times_chosen": tried.times_chosen}
            for tried in findings.grid
        ],
        "chosen": findings.chosen,
    } | ({"groups": groups} if groups else {})


def _judged(found: Comparison) -> dict[str, Any]:
    verdict, held_out = gain_verdict(found), HeldOut.of(found)
    return {
        "rows_checked": found.rows,
        "held_out": held_out and held_out.losses,
        **members_held_out(found),
        "difference_se": found.rivals[PICKED].difference.se,
        "differences": differences_summary(found.rivals),
        "member_differences": differences_summary(found.members),
        "closest_member": found.closest_first[0],
        "gain": verdict.holds,
        "verdict": verdict.words,
    }


def validation_text(findings: Findings) -> str:
    letter = next(letter for letter, name in SCHEMES.items() if name == findings.scheme)
    found = findings.overall
    header, *rows = comparison_rows(found, MOST_MEMBERS_SHOWN)
    blocks = [
        text.wrapped(
            f"Scheme {letter} ({findings.scheme}): {findings.loss_name} on "
            f"{counted(found.rows, 'held-out row')} of "
            f"{counted(findings.n_trials, 'split')}. Lower is better."
        ),
        text.table(header, rows, left=(0, 5)),
        text.wrapped(how_judged(found)),
    ]
    blocks += map(
        text.wrapped,
        [
            *balance_words(None, found),
            *limit_words(found),
            *coverage_words(findings.coverage, "the held-out rows"),
        ],
    )
    if findings.groups:
        header, *rows = group_verdicts(findings.groups)
        blocks.append(f"On each group's held-out rows:\n{text.table(header, rows, left=(0, 4, 7))}")
    if len(findings.grid) > 1:
        tried = [
            [_named(t.setting), text.number(t.loss), str(t.times_chosen)] for t in findings.grid
        ]
        blocks.append(text.table(["setting", "held-out loss", "times chosen"], tried))
        blocks.append(text.wrapped(f"Chosen for the final fit: {_named(findings.chosen)}"))
    return "\n\n".join(
        [*blocks, *map(text.wrapped, [gain_verdict(found).words, *findings.caveats])]
    )


def _named(setting: Setting) -> str:
    pairs = (f"{name.replace('_', '-')}={value}" for name, value in setting.items())
    return " ".join(pairs) or "(defaults)"
