"""Decides which member and output each series of predictions belongs to."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.layouts.plans import Piece, Series
from prospicio_cli.files.tables.limits import MAX_MEMBERS, require_within
from prospicio_cli.files.tables.names import find_name, natural_order
from prospicio_cli.files.values.classes import match_classes
from prospicio_cli.settings import Layout


@dataclass(frozen=True, kw_only=True, eq=False)
class Slot:
    piece: int
    series: Series
    member: str
    output: str


@dataclass(frozen=True, kw_only=True)
class Placement:
    members: tuple[str, ...]
    outputs: tuple[str, ...]
    slots: list[Slot] = field(repr=False)


_Group = tuple[int, list[Series]]  # One member's series in one piece.


def _groups(pieces: Sequence[Piece]) -> list[_Group]:
    groups: dict[tuple[int, str], list[Series]] = {}
    for position, piece in enumerate(pieces):
        for series in piece.series:
            groups.setdefault((position, series.member), []).append(series)
    return [(position, group) for (position, _), group in groups.items()]


def place_classes(
    pieces: Sequence[Piece], labels: Callable[[], Sequence[str]], layout: Layout
) -> Placement | None:
    """One output per class, or None if no member's columns name the labels.

    A member with a single column gets the output "", which stands for the positive class.
    """
    groups = _groups(pieces)
    if all(len(group) == 1 for _, group in groups) or not labels():
        return None
    slots, unmatched = [], []
    for position, group in groups:
        piece, member = pieces[position], group[0].member
        by_tail = {s.tail: s for s in group if s.tail and s.column not in piece.frame.faults}
        ignored = piece.plan.shape == "long" and not piece.plan.roles.of("variable")
        found = match_classes(list(by_tail), labels(), layout, others_ignored=ignored)
        if found is None or len(found) < 2:
            unmatched.append((position, group))
            continue
        if piece.plan.shape != "long" and (rest := by_tail.keys() - found.values()):
            raise _unexplained(piece, [by_tail[tail] for tail in sorted(rest)])
        slots += [
            Slot(piece=position, series=by_tail[tail], member=member, output=label)
            for label, tail in found.items()
        ]
    if not slots:
        return None
    outputs = sorted({slot.output for slot in slots}, key=natural_order)
    for position, group in unmatched:
        _raise_fault(pieces[position], group)
        if len(group) > 1 or len(outputs) > 2:
            raise InputError(
                f"{pieces[position].frame.source.name}: member {group[0].member!r} has no column "
                f"for each of the classes {listed(labels())}; "
                f"it has {listed(s.column for s in group)}.",
                fix="Give it one for each class, or --drop it.",
            )
        slots.append(Slot(piece=position, series=group[0], member=group[0].member, output=""))
    return checked_placement(pieces, slots, outputs)


def positive_only(placement: Placement, positive: str, variable: str) -> Placement:
    slots = [
        Slot(piece=slot.piece, series=slot.series, member=slot.member, output=variable)
        for slot in placement.slots
        if slot.output in (positive, "")
    ]
    return Placement(members=placement.members, outputs=(variable,), slots=slots)


def place_variables(
    pieces: Sequence[Piece], variables: Sequence[str], spare: Collection[str]
) -> Placement:
    """One output per response. spare: responses that exist, and were not asked for."""
    slots = []
    known = {name: name for name in (*variables, *spare)}
    for position, group in _groups(pieces):
        piece, shape = pieces[position], pieces[position].plan.shape
        meant = [s.tail and (known.get(s.tail) or find_name(s.tail, known)) for s in group]
        pairs = list(zip(group, meant, strict=True))
        slots += [
            Slot(piece=position, series=series, member=series.member, output=name)
            for series, name in pairs
            if name and name in variables
        ]
        rest = [series for series, name in pairs if not name]
        if not rest or (shape == "long" and any(meant)):
            continue
        if len(variables) == 1 and shape == "wide":
            slots += [
                Slot(piece=position, series=series, member=series.column, output=variables[0])
                for series in rest
            ]
        elif len(variables) == 1 and len(group) == 1:
            slots.append(
                Slot(piece=position, series=rest[0], member=rest[0].member, output=variables[0])
            )
        else:
            raise _unexplained(piece, rest, variables)
    return checked_placement(pieces, slots, variables)


def _unexplained(piece: Piece, series: list[Series], variables: Sequence[str] = ()) -> InputError:
    name, roles = piece.frame.source.name, piece.plan.roles
    if roles.of("variable"):
        return InputError(
            f"{name}: column {roles.one('variable')!r} holds {listed(s.tail for s in series)}, "
            f"which name neither the responses ({listed(variables)}) nor their classes.",
            fix="Name them as the target's columns or labels, or choose rows with --where.",
        )
    if len(variables) > 1:
        return InputError(
            f"{name}: {listed(s.column for s in series)} names none of the responses "
            f"{listed(variables)}.",
            fix="Name such columns MEMBER:RESPONSE (in a member's file, RESPONSE), or --drop them.",
        )
    return InputError(
        f"{name}: nothing says what the columns {listed(s.column for s in series)} hold.",
        fix="Name the predictions with --value, or the classes with --class LABEL=COLUMN. "
        "If each column is a member, pick them with --use.",
    )


def _raise_fault(piece: Piece, group: Sequence[Series]) -> None:
    for series in group:
        if series.column in piece.frame.faults:
            raise piece.frame.faults[series.column]


def checked_placement(
    pieces: Sequence[Piece], slots: list[Slot], outputs: Sequence[str]
) -> Placement:
    taken: dict[tuple[str, str], Slot] = {}
    for slot in slots:
        _raise_fault(pieces[slot.piece], [slot.series])
        if (other := taken.setdefault((slot.member, slot.output), slot)) is not slot:
            places = [
                f"{pieces[s.piece].frame.source.name} ({s.series.column!r})" for s in (other, slot)
            ]
            raise InputError(
                f"Member {slot.member!r} is given twice, in {' and in '.join(places)}.",
                fix="Rename or remove one of them.",
            )
    in_order = sorted(slots, key=lambda s: (s.piece, s.series.position))
    members = tuple(dict.fromkeys(slot.member for slot in in_order))
    require_within(len(members), MAX_MEMBERS, "Members", "Pick some with --use, or check --member.")
    return Placement(members=members, outputs=tuple(outputs), slots=slots)
