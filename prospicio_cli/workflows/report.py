"""`prospicio report`."""

import logging
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from prospicio_cli.errors import InputError
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.tables.atomic import whole_output
from prospicio_cli.files.tables.writer import output_format
from prospicio_cli.report.shared.content import Content
from prospicio_cli.report.shared.messages import collected_warnings
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.report.terminal.weights import INTERVAL
from prospicio_cli.settings import Reading, Run, Spelling, only_with
from prospicio_cli.stats.hstack.curves import weight_curves
from prospicio_cli.workflows.reading_options import given_options
from prospicio_cli.workflows.report_evidence import gather_evidence
from prospicio_cli.workflows.resources import use_cpus

log = logging.getLogger(__name__)


def run_report(path: Path, reading: Reading, run: Run, *, cells: str | None = None) -> None:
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
    use_cpus(run.jobs)
    content = Content(name=path.name, fit=open_fit(path, run.out), evidence=None)
    if hierarchy := content.fit.hierarchy:
        curves = weight_curves(hierarchy.coding, hierarchy.unpacked(), INTERVAL)
        content = replace(content, curves=tuple(curves))
    with collected_warnings() as warnings:
        if reading.paths:
            content = replace(
                content, evidence=gather_evidence(content.fit, reading, cells, run.out)
            )
        drawn = _drawn(content, extension)
    with whole_output(run.out) as file:
        file.write(drawn)
    log.info("Wrote %s.", run.out)
    if run.json:
        print_json(_summary(content) | {"warnings": warnings})


def _drawn(content: Content, extension: str) -> bytes:
    from prospicio_cli.report.html.page import page  # These load matplotlib, an optional extra.
    from prospicio_cli.report.plots.canvas import render
    from prospicio_cli.report.plots.weights import draw_main

    if extension == ".html":
        return page(content).encode()
    return render(lambda figure: draw_main(figure, content), extension)


def _summary(content: Content) -> dict[str, object]:
    if (evidence := content.evidence) is None:
        return dict.fromkeys(("rows", "rows_were_fitted", "loss", "excess_loss", "excess_loss_se"))
    return {
        "rows": evidence.n_rows,
        "rows_were_fitted": evidence.were_fitted,
        "loss": evidence.loss,
        "excess_loss": {name: excess for name, (excess, _) in evidence.excess.items()},
        "excess_loss_se": {name: error for name, (_, error) in evidence.excess.items()},
    }
