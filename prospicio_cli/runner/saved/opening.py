"""Puts saved members between raw rows and whatever reads predictions."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with, refuse_if
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions


def through_members(
    folder: Any,
    ensemble: Ensemble | None,
    reading: InputOptions,
    journal: Journal,
    held: dict[str, Source] | None = None,
    *,
    scoring: bool = False,
) -> tuple[InputOptions, dict[str, Source]]:
    """The options and tables to read in place of these. With no folder they stay as they are."""
    held = held or {}
    if folder is None:
        return reading, held
    from prospicio_cli.runner.saved.folder import SavedMembers
    from prospicio_cli.runner.saved.source import MemberSource

    only_with(option("members"), folder, option("fit"), ensemble is not None)
    assert ensemble is not None
    if len(reading.paths) != 1:
        raise InputError(
            f"{option('members')} takes one table of raw rows.",
            fix="Give one file, or a folder of its parts.",
        )
    refuse_if(
        reading.lpd, f"Saved members give predictions, so {option('lpd')} does not suit them."
    )
    saved, path = SavedMembers.open(Path(folder)), reading.paths[0]
    saved.require_runnable(ensemble.used, journal)
    raw = held.get(path) or open_source(path, reading.spelling)
    source = MemberSource(saved, ensemble.used, raw, reading, scoring=scoring)
    # The source gives these the names that `oof` does, unless another table is joined by them.
    layout = reading.layout if reading.truth else replace(reading.layout, target=())
    layout = layout if reading.truth or reading.covariates else replace(layout, id=())
    return replace(reading, layout=layout), held | {path: source}
