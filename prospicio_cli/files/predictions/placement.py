"""Decides which member and output each series of predictions belongs to."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from prospicio_cli.errors import InputError, listed, require_within
from prospicio_cli.files.predictions.layouts.plans import PredictionFile, Series
from prospicio_cli.files.tables.limits import MAX_CLASSES, MAX_MEMBERS
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.spellings import NUMBER
from prospicio_cli.files.values.classes import is_off_one, match_classes, names_probability_of
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import natural_order

_GLANCE_ROWS = 10_000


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
        found = match_classes(list(by_tail), labels(), layout)
        if found is not None:
            found = _without_false_classes(file, by_tail, found, labels())
        if found is None or len(found) < 2:
            unmatched.append((position, own))
            continue
        if file.plan.shape == "wide" and (rest := by_tail.keys() - found.values()):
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


def _without_false_classes(
    file: PredictionFile, by_tail: dict[str, Series], found: dict[str, str], labels: Sequence[str]
) -> dict[str, str] | None:
    """A column may share the classes' prefix, and be of a class that never occurs, or of none."""
    if not (unseen := [label for label in found if label not in labels]):
        return found

    def error_of_sum(classes: Sequence[str]) -> Floats:
        positions = [by_tail[found[label]].position for label in classes]
        sums = file.frame.numbers[positions, :_GLANCE_ROWS].sum(axis=0)
        return np.asarray(sums[~np.isnan(sums)] - 1)

    if file.plan.shape == "wide":  # Its columns are MEMBER:CLASS.
        return found
    if file.plan.roles.of("variable"):  # These are all classes, or else responses.
        return None if is_off_one(1 + error_of_sum(list(found)), len(found)).all() else found
    classes, are_numbered = list(labels), all(map(NUMBER.fullmatch, labels))
    for label in unseen:
        if are_numbered:
            is_class = bool(NUMBER.fullmatch(label))
        else:
            errors = (np.abs(error_of_sum(own)).sum() for own in ([*classes, label], classes))
            is_class = bool(next(errors) <= next(errors))
        classes += [label] * is_class
    return {label: found[label] for label in classes}


def refuse_other_class(
    files: Sequence[PredictionFile], placement: Placement, classes: Sequence[str]
) -> None:
    """A binary member's only column must not be named for the negative class."""
    for slot in placement.slots if len(classes) == 2 else ():
        tail, file = slot.series.tail or "", files[slot.file]
        if tail not in placement.outputs and names_probability_of(tail, classes[0]):
            raise InputError(
                f"{file.frame.source.name}: column {slot.series.column!r} is named for the "
                f"negative class, and the positive class is {classes[1]!r}.",
                fix="Give the column for the positive class as well. If this is it, name it with "
                f"{option('value')}.",
            )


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
            what = f"{file.frame.source.name}: classes of {own[0].member!r}"
            require_within(len(rest), MAX_CLASSES, what, "Merge rare classes.")
            slots += [
                PlacedSeries(
                    file=position,
                    series=series,
                    member=series.whole_name or series.column,
                    output=variables[0],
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
        fix=f"Name any id with {option('id')}, and the predictions with {option('value')} or the "
        f"classes with {option('classes', form='LABEL=COLUMN')}. If each column is a member, pick "
        f"them with {option('use')}.",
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
