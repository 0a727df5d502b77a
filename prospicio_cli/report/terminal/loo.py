"""What `loo` says of each member."""

from typing import Any

from prospicio_cli.report.shared import text

_COLUMNS = {
    "elpd": "elpd",
    "elpd_se": "se",
    "elpd_diff": "vs best",
    "elpd_diff_se": "se",
    "p_loo": "p_loo",
    "max_pareto_k": "max k",
}


def loo_text(members: dict[str, dict[str, Any]]) -> str:
    """The summaries as a table, best first."""
    header = ["member", *_COLUMNS.values(), "high k"]
    rows = [
        [name, *(f"{member[key]:.2f}" for key in _COLUMNS), f"{len(member['high_k']):,}"]
        for name, member in sorted(members.items(), key=lambda item: -item[1]["elpd"])
    ]
    return text.table(header, rows)
