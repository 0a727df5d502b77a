"""Reads each prediction file whole, several at a time."""

from collections.abc import Callable, Sequence

from prospicio_cli.files.predictions.layouts.pivot import Pivot
from prospicio_cli.files.predictions.layouts.plans import FilePlan, PredictionFile, wide_file
from prospicio_cli.files.predictions.layouts.same_order import SameOrder
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.stats.parallel import stream_map


def read_whole_files(
    plans: Sequence[FilePlan],
    request: Callable[[FilePlan], Request],
    picker: MemberPicker,
    *,
    repeated: bool = False,
) -> list[PredictionFile]:
    """Without the long files of which no member is picked."""

    def read(plan: FilePlan) -> PredictionFile | None:
        if plan.is_long:
            return Pivot(plan, request(plan), picker, repeated=repeated).whole()
        return order.read(plan, request(plan)) if order else wide_file(plan, request(plan).read())

    order: SameOrder | None = None
    first = read(plans[0]) if plans else None
    if first and plans[1:] and not first.plan.is_long:
        order = SameOrder(first)
    return list(filter(None, [first, *stream_map(read, plans[1:])]))
