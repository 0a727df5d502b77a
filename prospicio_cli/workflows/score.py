"""`prospicio score`."""

import sys
from pathlib import Path

from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.scoring.leaderboard import read_leaderboard, scoring_inputs
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.writer import output_format, write_table
from prospicio_cli.report.shared.held_out import coverage_words
from prospicio_cli.report.terminal.scores import score_columns, score_summary, score_text
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.runner.saved.opening import through_members
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.run import Run
from prospicio_cli.settings.validation import ScoreOptions


def run_score(
    reading: InputOptions,
    asked: ScoreOptions,
    run: Run,
    *,
    fit: Path | None,
    cells: str | None,
    members: Path | None,
) -> None:
    output_format(run.out)
    ensemble = open_fit(fit, run.out) if fit else None
    reading, held = through_members(members, ensemble, reading, run.journal, scoring=True)
    inputs = scoring_inputs(reading, cells, ensemble, run.journal, held)
    check_output(run.out, inputs.paths())
    found = read_leaderboard(inputs, asked, run.seed)
    if run.out or not (run.json or sys.stdout.isatty()):
        write_table(run.out, [score_columns(found)])
        for words in coverage_words(found.coverage, "these rows"):
            run.journal.note(words)
    elif not run.json:
        print(score_text(found))
    if run.json:
        print_json(score_summary(found) | {"warnings": run.journal.warnings})
