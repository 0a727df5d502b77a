"""The outcome of `validate`, as a report and as JSON."""

from dataclasses import asdict
from typing import Any

from prospicio_cli.ensemble.validation.findings import Findings
from prospicio_cli.errors import counted
from prospicio_cli.report.shared import text
from prospicio_cli.settings.validation import SCHEMES, Setting
from prospicio_cli.stats.diagnostics.differences import CONFIDENCE


def validation_summary(findings: Findings) -> dict[str, Any]:
    return {
        "scheme": findings.scheme,
        "rows_checked": findings.rows_checked,
        "held_out": asdict(findings.held_out),
        "difference_se": findings.differences["best_member"].se,
        "differences": {
            name: {"difference": difference.value, "se": difference.se}
            for name, difference in findings.differences.items()
        },
        "gain": findings.is_gain,
        "verdict": findings.verdict,
        "caveats": findings.caveats,
        "grid": [
            {**tried.setting, "loss": tried.loss, "times_chosen": tried.times_chosen}
            for tried in findings.grid
        ],
        "chosen": findings.chosen,
    }


def validation_text(findings: Findings) -> str:
    letter = next(letter for letter, name in SCHEMES.items() if name == findings.scheme)
    rows = [["ensemble", text.number(findings.held_out.ensemble), "", "", ""]]
    for name, difference in findings.differences.items():
        reading = "better" if difference.is_gain else "worse" if difference.is_loss else "unclear"
        numbers = getattr(findings.held_out, name), difference.value, difference.se
        rows.append([name.replace("_", " "), *map(text.number, numbers), reading])
    header = ["", "loss", "ensemble minus it", "std. error", "ensemble is"]
    blocks = [
        text.wrapped(
            f"Scheme {letter} ({findings.scheme}): {findings.loss_name} on "
            f"{counted(findings.rows_checked, 'held-out row')} of "
            f"{counted(findings.n_trials, 'split')}. Lower is better."
        ),
        text.table(header, rows, left=(0, 4)),
        text.wrapped(f"Judged at {CONFIDENCE:.0%} confidence, with errors by {findings.clusters}."),
    ]
    if len(findings.grid) > 1:
        tried = [
            [_named(t.setting), text.number(t.loss), str(t.times_chosen)] for t in findings.grid
        ]
        blocks.append(text.table(["setting", "loss", "times chosen"], tried))
        blocks.append(text.wrapped(f"Chosen for the final fit: {_named(findings.chosen)}"))
    return "\n\n".join([*blocks, *map(text.wrapped, [findings.verdict, *findings.caveats])])


def _named(setting: Setting) -> str:
    pairs = (f"{name.replace('_', '-')}={value}" for name, value in setting.items())
    return " ".join(pairs) or "(defaults)"
