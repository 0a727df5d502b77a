"""Chooses how prediction files are read: in batches where they allow it, else whole."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from prospicio_cli.files.joins.rows import Rows
from prospicio_cli.files.predictions.layouts.alignment import align
from prospicio_cli.files.predictions.layouts.pivot import Pivot
from prospicio_cli.files.predictions.layouts.plans import (
    FilePlan,
    PredictionFile,
    with_distinct_members,
)
from prospicio_cli.files.predictions.layouts.whole_files import read_whole_files
from prospicio_cli.files.predictions.layouts.wide_batches import NotInStepError, wide_batches
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.journal import Journal
from prospicio_cli.settings.picker import MemberPicker

Result = TypeVar("Result")
_MOST_FILES_IN_STEP = 100  # Each stays open, with a few batches in memory.


class Batching:
    def __init__(
        self,
        plans: Sequence[FilePlan],
        picker: MemberPicker,
        journal: Journal,
        *,
        whole: bool = False,
    ) -> None:
        """whole: something else is joined to the rows, so they are all needed at once."""
        self._picker, self._journal = picker, journal
        are_wide = 0 < len(plans) <= _MOST_FILES_IN_STEP and not any(p.is_long for p in plans)
        self.streams = (len(plans) == 1 or are_wide) and not whole
        self._pivot: Pivot | None = None

    def feed(self, sink: Callable[[], Result]) -> Result:
        """Runs what reads `batches`, and runs it again if the files turn out not to be in step."""
        try:
            return sink()
        except NotInStepError:
            self.streams = False
            return sink()

    def batches(
        self,
        plans: Sequence[FilePlan],
        request: Callable[[FilePlan], Request],
        fitted_members: Sequence[str] = (),
    ) -> Iterator[tuple[list[PredictionFile], Rows]]:
        """Each call reads the files again."""
        for place, found in enumerate(self._files(plans, request)):
            files = with_distinct_members(found, self._picker, fitted_members)
            says_how_they_line_up = len(files) > 1 and not place
            yield (
                files,
                align(files, self._journal, whole=not self.streams or says_how_they_line_up),
            )

    def _files(
        self, plans: Sequence[FilePlan], request: Callable[[FilePlan], Request]
    ) -> Iterator[list[PredictionFile]]:
        if not self.streams:
            yield read_whole_files(plans, request, self._picker)
        elif plans[0].is_long:
            self._pivot = self._pivot or Pivot(plans[0], request(plans[0]), self._picker)
            self._picker.require_some_picked(bool(self._pivot.series))
            yield from ([file] for file in self._pivot.files())
        else:
            yield from wide_batches(plans, request, self._journal)
