"""What a fit remembers of its members' values, and whether new ones are like them."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from prospicio_cli.ensemble.model.record import FitRecord, Seen
from prospicio_cli.ensemble.model.training import LabelledPredictions
from prospicio_cli.errors import InputError, figure, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import LARGEST, Bools, Floats
from prospicio_cli.stats.base.predictions import Predictions, take_rows
from prospicio_cli.stats.base.responses import Response

Remark = tuple[str, str]  # What was noticed, and of which member.

_SAMPLE_ROWS = 256
_FAR = 3  # Times the width of the fitted range.
_MUCH_SMALLER = 50
FEWEST_LABELS = 8  # Values, for all of them being 0 or 1 to be no chance.


def remember_members(whole: LabelledPredictions, members: Collection[str]) -> dict[str, Seen]:
    lowest, highest = whole.extremes()
    sample = np.abs(_sample(whole.data))
    return {
        name: Seen(
            low=float(np.fmin.reduce(lowest[:, member])),
            high=float(np.fmax.reduce(highest[:, member])),
            typical_size=float(np.median(own)),
            is_whole=not (own > np.floor(own)).any(),
        )
        for member, name in enumerate(whole.data.members)
        if name in members and (own := sample[member][np.isfinite(sample[member])]).size
    }


def _sample(data: Predictions) -> Floats:
    """(n_members, n_values), from evenly spaced rows."""
    rows = np.linspace(0, data.n_rows - 1, min(data.n_rows, _SAMPLE_ROWS)).astype(np.intp)
    return take_rows(data.values, rows).swapaxes(0, 1).reshape(len(data.members), -1)


def compare_with_fit(
    record: FitRecord, data: Predictions, used: Collection[str]
) -> Counter[Remark]:
    """Counts, for `report_unfamiliar`, in a sample of one batch."""
    counts: Counter[Remark] = Counter()
    if data.response.name != record.response:
        return counts
    for name, values in zip(data.members, _sample(data), strict=True):
        if name in used and (seen := record.seen.get(name)):
            own = values[~np.isnan(values)]
            counts["all", name] = own.size
            counts["far", name] = int(np.count_nonzero(_are_far(own, seen, data.response)))
            counts["zero", name] = int(np.count_nonzero(own == 0))
            counts["one", name] = int(np.count_nonzero(own == 1))
    return counts


def _are_far(values: Floats, seen: Seen, response: Response) -> Bools:
    if response.is_log_density:  # They may fall without bound, and can hardly rise.
        return values > max(seen.high + 1, 0)
    low, high, smallest = _near(seen, response)
    is_tiny: Bools = (np.abs(values) < smallest) & (values != 0)
    return (values < low) | (values > high) | is_tiny


def _near(seen: Seen, response: Response) -> tuple[float, float, float]:
    reach = _FAR * max(seen.high - seen.low, abs(seen.low) / 2, abs(seen.high) / 2)
    smallest = 0 if response.has_classes else seen.typical_size / _MUCH_SMALLER
    return seen.low - reach, seen.high + reach, smallest


def unremarkable_values(record: FitRecord, member: str) -> tuple[float, float, float]:
    """The lowest, the highest and the smallest size of those that are valid and familiar."""
    seen, (least, most) = record.seen.get(member), record.kind.bounds
    low, high, smallest = _near(seen, record.kind) if seen else (-LARGEST, LARGEST, 0)
    return max(low, least, -LARGEST), min(high, most, LARGEST), smallest


def report_unfamiliar(
    record: FitRecord, counts: Counter[Remark], journal: Journal, *, assumes_lpd: bool
) -> None:
    response = record.kind
    sizes = {name: counts["all", name] for name in record.seen if counts["all", name]}
    share = 0.2 if response.is_log_density else 0.5
    if far := [name for name, size in sizes.items() if counts["far", name] > share * size]:
        seen = record.seen[far[0]]
        if assumes_lpd:
            raise not_log_densities(f"many of {listed(far)} are well above {seen.high:.3g}")
        journal.warn(
            f"Many values of {listed(far)} are far from those that the fit saw, which for "
            f"{far[0]!r} ran from {figure(seen.low)} to {figure(seen.high)}. Check their scale."
        )
    changed = [
        name
        for name, size in sizes.items()
        if response.has_classes and size >= FEWEST_LABELS
        if (counts["zero", name] and counts["one", name]) or record.seen[name].is_whole
        if (counts["zero", name] + counts["one", name] == size) != record.seen[name].is_whole
    ]
    if changed:
        journal.warn(
            f"For {listed(changed)}, the fit saw probabilities and these are labels of 0 and 1, or "
            "the other way round. Its weights may not suit them."
        )


def not_log_densities(why: str) -> InputError:
    return InputError(
        f"The fit is of log densities, and these values do not look like them: {why}, unlike "
        "those it was fitted on.",
        fix=f"Say what they are: {option('response', 'continuous')} (or binary, or count) to "
        f"average predictions, or {option('lpd')} to mix log densities.",
    )
