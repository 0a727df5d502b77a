"""Decides which member and output each series of predictions belongs to."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from prospicio_cli.errors import InputError, listed, require_within
from prospicio_cli.files.predictions.layouts.plans import PredictionFile, Series
from prospicio_cli.files.tables.limits import MAX_MEMBERS
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.values.classes import match_classes
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.base.labels import natural_order


@dataclass(frozen=True, kw_only=True, eq=False)
class PlacedSeries:
    file: int
    series: Series
    member: str
    output: str


@dataclass(frozen=True, kw_only=True)
class Placement:
    members: tuple[str, ...]
    outputs: tuple[str, ...]
    slots: list[PlacedSeries] = field(repr=False)


_MemberSeries = tuple[int, list[Series]]  # One member's series in one file.


def _by_member(files: Sequence[PredictionFile]) -> list[_MemberSeries]:
    by_member: dict[tuple[int, str], list[Series]] = {}
    for position, file in enumerate(files):
        for series in file.series:
            by_member.setdefault((position, series.member), []).append(series)
    return [(position, own) for (position, _), own in by_member.items()]


def place_classes(
    files: Sequence[PredictionFile], labels: Callable[[], Sequence[str]], layout: Layout
) -> Placement | None:
    """One output per class, or None if no member's columns name the labels.

    A member with a single column gets the output "", which stands for the positive class.
    """
    by_member = _by_member(files)
    if all(len(own) == 1 for _, own in by_member) or not labels():
        return None
    slots, unmatched = [], []
    for position, own in by_member:
        file, member = files[position], own[0].member
        by_tail = {s.tail: s for s in own if s.tail and s.column not in file.frame.faults}
        ignored = file.plan.shape == "long" and not file.plan.roles.of("variable")
        found = match_classes(list(by_tail), labels(), layout, others_ignored=ignored)
        if found is None or len(found) < 2:
            unmatched.append((position, own))
            continue
        if file.plan.shape != "long" and (rest := by_tail.keys() - found.values()):
            raise _unexplained(file, [by_tail[tail] for tail in sorted(rest)])
        slots += [
            PlacedSeries(file=position, series=by_tail[tail], member=member, output=label)
            for label, tail in found.items()
        ]
    if not slots:
        return None
    outputs = sorted({slot.output for slot in slots}, key=natural_order)
    for position, own in unmatched:
        _raise_fault(files[position], own)
        if len(own) > 1 or len(outputs) > 2:
            raise InputError(
                f"{files[position].frame.source.name}: member {own[0].member!r} has no column "
                f"for each of the classes {listed(labels())}; "
                f"it has {listed(s.column for s in own)}.",
                fix=f"Give it one for each class, or {option('drop')} it.",
            )
        slots.append(PlacedSeries(file=position, series=own[0], member=own[0].member, output=""))
    return checked_placement(files, slots, outputs)


def positive_only(placement: Placement, positive: str, variable: str) -> Placement:
    slots = [
        PlacedSeries(file=slot.file, series=slot.series, member=slot.member, output=variable)
        for slot in placement.slots
        if slot.output in (positive, "")
    ]
    return Placement(members=placement.members, outputs=(variable,), slots=slots)


def place_variables(
    files: Sequence[PredictionFile], variables: Sequence[str], spare: Collection[str]
) -> Placement:
    """One output per response. spare: responses that exist, and were not asked for."""
    slots = []
    known = {name: name for name in (*variables, *spare)}
    for position, own in _by_member(files):
        file, shape = files[position], files[position].plan.shape
        meant = [s.tail and (known.get(s.tail) or find_name(s.tail, known)) for s in own]
        pairs = list(zip(own, meant, strict=True))
        slots += [
            PlacedSeries(file=position, series=series, member=series.member, output=name)
            for series, name in pairs
            if name and name in variables
        ]
        rest = [series for series, name in pairs if not name]
        if not rest or (shape == "long" and any(meant)):
            continue
        if len(variables) == 1 and shape == "wide":
            slots += [
                PlacedSeries(
                    file=position, series=series, member=series.column, output=variables[0]
                )
                for series in rest
            ]
        elif len(variables) == 1 and len(own) == 1:
            slots.append(
                PlacedSeries(
                    file=position, series=rest[0], member=rest[0].member, output=variables[0]
                )
            )
        else:
            raise _unexplained(file, rest, variables)
    return checked_placement(files, slots, variables)


def _unexplained(
    file: PredictionFile, series: list[Series], variables: Sequence[str] = ()
) -> InputError:
    name, roles = file.frame.source.name, file.plan.roles
    if roles.of("variable"):
        return InputError(
            f"{name}: column {roles.one('variable')!r} holds {listed(s.tail for s in series)}, "
            f"which name neither the responses ({listed(variables)}) nor their classes.",
            fix="Name them as the target's columns or labels, or choose rows with "
            f"{option('where')}.",
        )
    if len(variables) > 1:
        return InputError(
            f"{name}: {listed(s.column for s in series)} names none of the responses "
            f"{listed(variables)}.",
            fix="Name such columns MEMBER:RESPONSE (in a member's file, RESPONSE), or "
            f"{option('drop')} them.",
        )
    return InputError(
        f"{name}: nothing says what the columns {listed(s.column for s in series)} hold.",
        fix=f"Name the predictions with {option('value')}, or the classes with "
        f"{option('classes', form='LABEL=COLUMN')}. "
        f"If each column is a member, pick them with {option('use')}.",
    )


def _raise_fault(file: PredictionFile, own: Sequence[Series]) -> None:
    for series in own:
        if series.column in file.frame.faults:
            raise file.frame.faults[series.column]


def checked_placement(
    files: Sequence[PredictionFile], slots: list[PlacedSeries], outputs: Sequence[str]
) -> Placement:
    taken: dict[tuple[str, str], PlacedSeries] = {}
    for slot in slots:
        _raise_fault(files[slot.file], [slot.series])
        if (other := taken.setdefault((slot.member, slot.output), slot)) is not slot:
            places = [
                f"{files[s.file].frame.source.name} ({s.series.column!r})" for s in (other, slot)
            ]
            raise InputError(
                f"Member {slot.member!r} is given twice, in {' and in '.join(places)}.",
                fix="Rename or remove one of them.",
            )
    in_order = sorted(slots, key=lambda s: (s.file, s.series.position))
    members = tuple(dict.fromkeys(slot.member for slot in in_order))
    require_within(
        len(members),
        MAX_MEMBERS,
        "Members",
        f"Pick some with {option('use')}, or check {option('member')}.",
    )
    return Placement(members=members, outputs=tuple(outputs), slots=slots)
