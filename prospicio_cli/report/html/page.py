"""The report's page: its opening, the order of its sections, and the record at its foot."""

import shlex
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from prospicio_cli.ensemble.methods.table import method_of
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import counted, listed
from prospicio_cli.files.roles.roles import ROLES, named_for
from prospicio_cli.report.html.checks import checks
from prospicio_cli.report.html.held_out import held_out, verdict
from prospicio_cli.report.html.hstack import diagnostics
from prospicio_cli.report.html.markup import Html, document, heading, paragraph, table, warning
from prospicio_cli.report.html.weights import cuts, groups, over_time, weights
from prospicio_cli.report.shared.content import Content
from prospicio_cli.report.shared.wording import balance_words
from prospicio_cli.settings.naming import flag

_MOST_WARNINGS = 5


def page(content: Content) -> str:
    fit = content.fit
    parts = [
        *_opening(fit),
        *weights(content),
        *(diagnostics(fit, fit.hierarchy) if fit.hierarchy else held_out(fit)),
        *over_time(fit),
        *groups(fit),
        *cuts(fit),
        *checks(content),
        *_record(fit),
    ]
    return document(f"Ensemble report: {content.name}", parts)


def _opening(fit: FitRecord) -> Iterator[Html]:
    result = fit.overall
    used = sum(member.weight != 0 for member in result.members)
    kind = "log densities"
    if fit.response != "lpd":
        kind = f"{fit.response} predictions of {listed(fit.variables, 4)}"
    yield paragraph(
        f"Method {method_of(fit).name}, on {kind} in {counted(result.rows_used, 'row')}. "
        f"It uses {used:,} of {counted(len(result.members), 'member')}."
    )
    yield from verdict(fit)
    yield from map(paragraph, balance_words(result, result.comparison))
    yield from map(warning, fit.warnings[:_MOST_WARNINGS])
    if rest := fit.warnings[_MOST_WARNINGS:]:
        yield table(["More warnings"], [[one] for one in rest], noun="further warning")


def _record(fit: FitRecord) -> Iterator[Html]:
    roles = ((role.replace("_", " "), named_for(fit.layout, role)) for role in ROLES)
    gap, coding = fit.overall.optimality_gap, fit.hierarchy.coding if fit.hierarchy else None
    facts = {
        "Fitted by": f"prospicio {fit.prospicio_version}",
        "Options": shlex.join([*_fitting_options(fit), *_reading_options(fit)]),
        "Columns": "; ".join(f"{role} {listed(names)}" for role, names in roles if names),
        "Transform": coding.transform if coding and coding.continuous else "",
        "Optimality gap": "" if gap is None else f"{gap:.2g}",
    }
    yield heading("How it was made")
    yield table(["", ""], [fact for fact in facts.items() if fact[1]], left=(0, 1))
    inputs = [[file.name, file.sha256] for file in fit.inputs]
    yield table(["input", "SHA-256"], inputs, left=(0, 1), noun="input")


def _fitting_options(fit: FitRecord) -> Iterator[str]:
    settings: list[Any] = [fit.options]
    settings += [fit.hierarchy.priors, fit.hierarchy.sampling] if fit.hierarchy else []
    for group in settings:
        for field in fields(group):
            if (value := getattr(group, field.name)) != field.default:
                yield from [flag(field.name)] + ([] if value is True else [str(value)])


def _reading_options(fit: FitRecord) -> Iterator[str]:
    """Those that chose the rows and the members."""
    reading = fit.reading
    given = [
        *(("--where", f"{column}={','.join(values)}") for column, values in reading.where),
        *(("--use", pattern) for pattern in reading.use),
        *(("--drop", pattern) for pattern in reading.drop),
        ("--missing", reading.missing),
        ("--loss", reading.loss),
        ("--power", reading.power),
        ("--folds-per-repeat", reading.folds_per_repeat),
        ("--cells", "FILE" if reading.cells == "file" else reading.cells),
        ("--scores", "FILE" if reading.scores_supplied else None),
    ]
    return (word for option, value in given if value for word in (option, str(value)))
