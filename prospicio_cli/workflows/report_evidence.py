"""What a fit does on predictions whose outcomes are known, for `report`."""

from dataclasses import replace
from pathlib import Path

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.model.comparison import compare
from prospicio_cli.files.scoring.inputs import ScoringInputs
from prospicio_cli.files.scoring.kept import kept_covariates
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.journal import Journal
from prospicio_cli.report.shared.content import MOST_COLUMNS, Evidence
from prospicio_cli.report.shared.wording import ranked
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.diagnostics.calibration import calibrate
from prospicio_cli.stats.diagnostics.member_errors import error_correlations
from prospicio_cli.stats.diagnostics.tariffs import check_tariff
from prospicio_cli.stats.scores.metrics import metrics_for

_MOST_CURVES = 3


def gather_evidence(
    ensemble: Ensemble, reading: InputOptions, cells: str | None, out: Path, journal: Journal
) -> Evidence:
    fit = ensemble.record
    only_with("--by", reading.layout.by, "a fit made with it", bool(fit.groups))
    inputs = ScoringInputs(reading, cells, ensemble, journal, fitted_only=True)
    check_output(out, inputs.paths())
    read, entries, were_fitted = inputs.read()
    heaviest_first = [member.name for member in ranked(fit.overall)]
    entries = replace(entries, members=tuple(m for m in heaviest_first if m in entries.members))
    comparison = compare(entries, metrics_for(entries.response).get(fit.metric or ""))
    compared = list(comparison.members)[:MOST_COLUMNS]
    return Evidence(
        files=tuple(Path(source.name).name for source in inputs.predictions),
        n_variables=len(read.data.variables),
        were_fitted=were_fitted,
        loss_name=entries.response.loss.name,
        comparison=comparison,
        correlated=tuple(compared),
        correlations=error_correlations(entries, compared),
        calibration=check_tariff(entries, kept_covariates(read), compared[:_MOST_CURVES])
        if read.data.are_tariffs
        else calibrate(entries, comparison.closest_first[0]),
        outputs=read.data.outputs,
    )
