"""Refuses a truth file that lines up by position with rows in another order."""

from collections.abc import Sequence

from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.ids import loosely
from prospicio_cli.files.joins.rows import JoinedFile
from prospicio_cli.files.predictions.layouts.plans import PredictionFile
from prospicio_cli.files.roles.roles import USUAL_NAMES
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.settings.reading import InputOptions


def refuse_reordered_truth(
    truth: JoinedFile, files: Sequence[PredictionFile], reading: InputOptions
) -> None:
    """A target that the predictions repeat shows it, by the same values in other rows."""
    for file in files:
        plan = file.plan
        if plan.is_long or (plan.roles.of("id") and truth.roles.of("id")):
            continue
        for target in truth.roles.columns(["target"])[:1]:
            names = {target.casefold(), *USUAL_NAMES["target"]}
            copies = [
                c for c in plan.source.columns if c.casefold() in names and c not in plan.values
            ]
            if not copies:
                continue
            ours, theirs = (
                loosely(
                    Request(source=source, raw=[name], where=reading.where, key=name)
                    .read()
                    .raw[name]
                )
                for source, name in ((plan.source, copies[0]), (truth.frame.source, target))
            )
            if not ours.equals(theirs) and ours.sort().equals(theirs.sort()):
                raise InputError(
                    f"{plan.source.name} has in {copies[0]!r} the targets of "
                    f"{truth.frame.source.name} in another order, and no id joins the two.",
                    fix="Give both files the id column, or put their rows in one order.",
                )
