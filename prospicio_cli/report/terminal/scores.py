"""The outcome of `score`: as leaderboards for people, and as a table and JSON for programs."""

from typing import Any

import numpy as np

from prospicio_cli.ensemble.validation.leaderboard import Board, Leaderboard
from prospicio_cli.errors import counted
from prospicio_cli.files.tables.arrow import from_numpy, from_texts
from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.files.tables.writer import Columns
from prospicio_cli.report.shared import text
from prospicio_cli.report.shared.held_out import MOST_GROUPS_IN_FULL, coverage_words
from prospicio_cli.report.shared.wording import WHOSE_ROWS
from prospicio_cli.report.terminal.summary import coverage_summary
from prospicio_cli.stats.scores.metrics import Metric

_MOST_SHOWN = 50
_COLUMNS = ("member", "metric", "value", "rows", "difference", "se")


def score_rows(found: Leaderboard) -> list[dict[str, Any]]:
    by = found.by and found.by.removeprefix(KEPT)
    front = [] if by is None else ["group" if by in _COLUMNS else by]
    rows = (
        (
            *[board.label] * len(front),
            one.member,
            board.metric.name,
            one.value,
            one.rows,
            one.difference,
            one.se,
        )
        for board in found.boards
        for one in board.scores
    )
    return [dict(zip([*front, *_COLUMNS], row, strict=True)) for row in rows]


def score_columns(found: Leaderboard) -> Columns:
    rows = score_rows(found)
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return [
        (name, from_texts(cells) if isinstance(cells[0], str) else from_numpy(np.array(cells)))
        for name, cells in columns.items()
    ]


def score_summary(found: Leaderboard) -> dict[str, Any]:
    baselines = (board.baseline for board in found.boards for _ in board.scores)
    rows = [
        row | {"baseline": name} for row, name in zip(score_rows(found), baselines, strict=True)
    ]
    return {"scores": rows, "rows_were_fitted": found.were_fitted} | coverage_summary(
        found.coverage
    )


def score_text(found: Leaderboard) -> str:
    if found.by and len({board.label for board in found.boards}) > MOST_GROUPS_IN_FULL:
        by_metric: dict[str, list[Board]] = {}
        for board in found.boards:
            by_metric.setdefault(board.metric.name, []).append(board)
        blocks = [_groups(boards, found.by.removeprefix(KEPT)) for boards in by_metric.values()]
        blocks.append(text.wrapped("-o FILE writes every member's score in every group."))
    else:
        blocks = [_board(board, found.by) for board in found.boards]
    notes = [
        *coverage_words(found.coverage, "these rows"),
        *[WHOSE_ROWS[found.were_fitted]] * found.has_fit,
    ]
    return "\n\n".join([*blocks, *map(text.wrapped, notes)])


def _which_way(metric: Metric) -> str:
    ways = {1: "higher is better", -1: "lower is better", 0: f"best at {metric.ideal:g}"}
    return ways[metric.direction]


def _groups(boards: list[Board], by: str) -> str:
    """One metric, with a line for each group: its baseline, and the best of the other members."""
    metric, lines = boards[0].metric, []
    header = [by, "rows", "baseline", metric.name, "best other", "minus baseline", "se"]
    for board in boards:
        base = next((one for one in board.scores if one.member == board.baseline), None)
        other = next((one for one in board.scores if one is not base), None)
        line = [board.label or "", f"{max(one.rows for one in board.scores):,}"]
        line += [base.member, text.number(base.value)] if base else ["", ""]
        if other and not np.isnan(other.value):
            line += [other.member, *map(text.rounded, (other.difference, other.se))]
        lines.append(line + [""] * (len(header) - len(line)))
    heading = text.one_line(f"{metric.name} for each {by} ({_which_way(metric)}):")
    return f"{text.wrapped(heading)}\n{text.table(header, lines, left=(0, 2, 4))}"


def _board(board: Board, by: str | None) -> str:
    better = _which_way(board.metric)
    sizes = {one.rows for one in board.scores}
    rows = counted(max(sizes), "row") if len(sizes) == 1 else "the rows that each predicts"
    where = f" with {by.removeprefix(KEPT)} = {board.label}" if by else ""
    cut = f" at each member's {board.metric.cut} cut" if board.metric.cut else ""
    has_errors = len(board.scores) > 1 and not board.metric.is_relative
    errors = f", with standard errors by {board.errors_by}" * has_errors
    heading = f"{board.metric.name}{cut} on {rows}{where} ({better}){errors}:"
    lines = [
        [
            one.member,
            text.number(one.value),
            f"{one.rows:,}" * (len(sizes) > 1),
            *(
                ("", "")
                if one.member == board.baseline
                else map(text.rounded, (one.difference, one.se))
            ),
        ]
        for place, one in enumerate(board.scores)
        if place < _MOST_SHOWN or one.member == board.baseline
    ]
    header = ["member", board.metric.name, "rows", f"minus {board.baseline}", "se"]
    hidden = len(board.scores) - len(lines)
    more = f"\n... and {counted(hidden, 'more member')}, which the table has." * bool(hidden)
    if len(sizes) > 1:
        more += "\n" + text.wrapped(
            "The order and the differences compare members on the rows that they share."
        )
    return f"{text.wrapped(text.one_line(heading))}\n{text.table(header, lines)}{more}"
