"""Refuses a truth file whose rows, for lack of an id of one name, are paired wrongly."""

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.rows import JoinedFile
from prospicio_cli.files.predictions.layouts.plans import PredictionFile
from prospicio_cli.files.roles.roles import USUAL_NAMES
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import loosely
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.settings.reading import InputOptions


def refuse_reordered_truth(truth: JoinedFile, file: PredictionFile, reading: InputOptions) -> None:
    """A target that the first file repeats shows it, by the same values in other rows."""
    plan, targets = file.plan, truth.roles.columns(["target"])
    ids = plan.roles.columns(["id"])
    if plan.is_long or len(targets) != 1 or (ids and ids == truth.roles.columns(["id"])):
        return
    names = {targets[0].casefold(), *USUAL_NAMES["target"]}
    copies = [c for c in plan.source.columns if c.casefold() in names and c not in plan.values]
    if not copies:
        return
    request = Request(source=plan.source, raw=copies[:1], where=reading.where, key=copies[0])
    ours = loosely(request.read().raw[copies[0]])
    lines = np.arange(len(truth.frame))[truth.lines]
    theirs = loosely(arrow.take(truth.frame.raw[targets[0]], lines))
    if not ours.equals(theirs) and ours.sort().equals(theirs.sort()):
        raise InputError(
            f"{plan.source.name} has in {copies[0]!r} the targets of {truth.frame.source.name} in "
            "another order, so their rows do not go together.",
            fix="Give both files the same id column, or put their rows in one order.",
        )
