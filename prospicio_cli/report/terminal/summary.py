"""The `--json` summaries."""

import json
import math
from dataclasses import asdict
from typing import Any

from prospicio_cli.ensemble.methods.table import method_of
from prospicio_cli.ensemble.model.comparison import ENSEMBLE, Comparison, Standing
from prospicio_cli.ensemble.model.record import FitRecord, Result
from prospicio_cli.ensemble.model.verdicts import UNLIMITED, covariates_verdict
from prospicio_cli.ensemble.validation.coverage import Coverage
from prospicio_cli.files.tables.writer import Columns


def print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(_strict(summary), indent=2, allow_nan=False))


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def fit_summary(fit: FitRecord) -> dict[str, Any]:
    summary = {"method": method_of(fit).name, "response": fit.response, **_result(fit.overall)}
    if hierarchy := fit.hierarchy:
        del summary["optimality_gap"]
        summary |= _covariates(fit.overall.comparison)
        summary["density"] = hierarchy.density
        summary["dispersions"] = list(hierarchy.dispersions)
        summary["diagnostics"] = asdict(hierarchy.diagnostics)
        summary |= {key: getattr(hierarchy, key) for key in ("elpd", "elpd_gain", "elpd_gain_se")}
    if fit.metric:
        summary["metric"] = fit.metric
    if fit.groups:
        summary["groups"] = {label: _result(result) for label, result in fit.groups.items()}
    return summary | {"warnings": list(fit.warnings)}


def _result(result: Result) -> dict[str, Any]:
    summary = {
        "rows_used": result.rows_used,
        "loss": result.loss,
        "optimality_gap": result.optimality_gap,
        "weights": {member.name: member.weight for member in result.members},
        "member_loss": {member.name: member.loss for member in result.members},
        "held_out": held_out_summary(result),
        **members_held_out(result.comparison),
    }
    if result.state and "description" in result.state:
        summary["description"] = result.state["description"]
    if result.balance is not None:
        summary["balance"] = result.balance
    if result.balance_factors:
        summary["balance_factors"] = result.balance_factors
    if result.intercept is not None:
        summary["intercept"] = result.intercept
    for key, field in (("scores", "score"), ("thresholds", "thresholds")):
        values = {member.name: getattr(member, field) for member in result.members}
        if any(value is not None for value in values.values()):
            summary[key] = values
    return summary


def held_out_summary(result: Result) -> dict[str, float | None] | None:
    if result.held_out or not (found := result.comparison):
        return result.held_out.losses if result.held_out else None
    return {ENSEMBLE: found.loss, **{name: own.loss for name, own in found.rivals.items()}}


def members_held_out(found: Comparison | None) -> dict[str, Any]:
    if found is None:
        return {"member_held_out": None}
    summary: dict[str, Any] = {
        "member_held_out": {name: own.loss for name, own in found.members.items()}
    }
    if found.balance is not None:
        summary["held_out_balance"] = found.balance
    if unlimited := found.rivals.get(UNLIMITED):
        summary |= {
            "held_out_unlimited": unlimited.loss,
            "max_members_cost": unlimited.difference.value,
        }
    return summary | ({"held_out_metric": found.scores} if found.metric else {})


def differences_summary(standings: dict[str, Standing]) -> dict[str, dict[str, float]]:
    return {
        name: {"difference": own.difference.value, "se": own.difference.se}
        for name, own in standings.items()
    }


def _covariates(found: Comparison | None) -> dict[str, Any]:
    verdict = covariates_verdict(found)
    summary: dict[str, Any] = {"covariates_helped": verdict.holds, "verdict": verdict.words}
    if found:
        summary |= {"rows_checked": found.rows, "differences": differences_summary(found.rivals)}
    return summary


def coverage_summary(found: Coverage | None) -> dict[str, float | None]:
    figures = (found.covered, found.level, found.size) if found else (None,) * 3
    return dict(zip(("coverage", "interval", "interval_size"), figures, strict=True))


def rows_of(columns: Columns) -> list[dict[str, Any]]:
    rows = zip(*(column.to_pylist() for _, column in columns), strict=True)
    return [dict(zip(dict(columns), row, strict=True)) for row in rows]
