"""`prospicio report`."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from prospicio_cli.errors import InputError
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.tables.atomic import whole_output
from prospicio_cli.files.tables.writer import output_format
from prospicio_cli.journal import Journal
from prospicio_cli.report.shared.content import Content
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.report.terminal.weights import INTERVAL
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.reading import InputOptions, Spelling, given_options
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.hstack.curves import weight_curves
from prospicio_cli.workflows.report_evidence import gather_evidence


def run_report(path: Path, reading: InputOptions, run: Run, *, cells: str | None = None) -> None:
    if run.out is None:
        raise InputError("A report is written to a file.", fix="Add -o report.html, .svg or .png.")
    extension = output_format(run.out, (".html", ".svg", ".png"))
    if find_spec("matplotlib") is None:
        raise InputError(
            "A report needs matplotlib, which is not installed.",
            fix="Install prospicio-cli with its extra [plot], or run: pip install matplotlib",
        )
    for flag in given_options(reading):
        only_with(flag, True, "prediction files", bool(reading.paths))
    only_with("--cells", cells, "prediction files", bool(reading.paths))
    spelt = reading.spelling != Spelling() or None
    only_with("An option for text files", spelt, "prediction files", bool(reading.paths))
    ensemble, journal = open_fit(path, run.out), run.journal
    content = Content(name=path.name, fit=ensemble.record, evidence=None)
    if hierarchy := content.fit.hierarchy:
        curves = weight_curves(hierarchy.coding, hierarchy.unpacked(), INTERVAL)
        content = replace(content, curves=tuple(curves))
    if reading.paths:
        content = replace(
            content, evidence=gather_evidence(ensemble, reading, cells, run.out, journal)
        )
    drawn = _drawn(content, extension, journal)
    with whole_output(run.out) as file:
        file.write(drawn)
    journal.note(f"Wrote {run.out}.")
    if run.json:
        print_json(_summary(content) | {"warnings": journal.warnings})


def _drawn(content: Content, extension: str, journal: Journal) -> bytes:
    from prospicio_cli.report.html.page import page  # These load matplotlib, an optional extra.
    from prospicio_cli.report.plots.canvas import render
    from prospicio_cli.report.plots.weights import draw_main

    if extension == ".html":
        return page(content).encode()
    return render(lambda figure: draw_main(figure, content), extension, journal=journal)


def _summary(content: Content) -> dict[str, object]:
    if (evidence := content.evidence) is None:
        return dict.fromkeys(("rows", "rows_were_fitted", "loss", "excess_loss", "excess_loss_se"))
    return {
        "rows": evidence.comparison.rows,
        "rows_were_fitted": evidence.were_fitted,
        "loss": evidence.comparison.loss,
        "excess_loss": {name: excess for name, (excess, _) in evidence.excess.items()},
        "excess_loss_se": {name: error for name, (_, error) in evidence.excess.items()},
    }
