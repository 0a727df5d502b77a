"""The sections of a report on the rows that were held out when fitting."""

from collections.abc import Iterator

from prospicio_cli.ensemble.model.comparison import Comparison
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.ensemble.model.verdicts import covariates_verdict, gain_verdict
from prospicio_cli.ensemble.validation.findings import scheme_caveats
from prospicio_cli.errors import counted
from prospicio_cli.report.html.markup import Html, heading, paragraph, table
from prospicio_cli.report.shared import text, wording
from prospicio_cli.report.shared.held_out import (
    comparison_rows,
    group_verdicts,
    held_out_heading,
    held_out_losses,
    how_judged,
)


def verdict(fit: FitRecord) -> Iterator[Html]:
    if (found := fit.overall.comparison) is None:
        return
    said = (
        f"Did the covariates help? {covariates_verdict(found).words}"
        if fit.hierarchy
        else gain_verdict(found).words
    )
    yield paragraph(
        f"{said} This is from {counted(found.rows, 'row')} held out when fitting.", strong=True
    )


def held_out(fit: FitRecord) -> Iterator[Html]:
    result, name = fit.overall, wording.loss_name(fit)
    yield heading("Held-out loss")
    used = counted(result.rows_used, "fitted row")
    fitted = f"On the {used}, the ensemble's {name} is {text.number(result.loss)}."
    if result.held_out is None:
        yield paragraph(f"{fitted} {wording.NO_HELD_OUT_LOSS}")
    elif result.comparison is None:
        yield paragraph(f"{fitted} The fit holds no verdict; fit it again for one.")
        yield paragraph(held_out_heading(fit))
        header, *rows = held_out_losses(result)
        yield table(header, rows)
    else:
        yield paragraph(fitted)
        yield from comparison(fit, result.comparison)
        yield from map(paragraph, scheme_caveats(fit.scheme, is_ordered=bool(fit.layout.time_fold)))
    if groups := {label: own.comparison for label, own in fit.groups.items() if own.comparison}:
        yield paragraph("On each group's held-out rows:")
        header, *rows = group_verdicts(groups)
        yield table(header, rows, left=(0, 4, 7), noun="group")


def comparison(fit: FitRecord, found: Comparison) -> Iterator[Html]:
    yield paragraph(held_out_heading(fit))
    header, *rows = comparison_rows(found, None)
    yield table(header, rows, left=(0, 5), noun="contender", key=how_judged(found))
