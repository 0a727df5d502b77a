"""Finds the id that tables share under any name, so that no rows join by position beside one.

A column is the id if it tells its table's rows apart, and another table has its values.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.id_candidates import Key, Table, plain_name
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    FOLD_ROLES,
    USUAL_NAMES,
    is_row_label,
)
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout


def find_shared_ids(
    inputs: Inputs,
    sides: Sequence[Source | None],
    fitted: Layout | None = None,
    members: Collection[str] = (),
    *,
    is_data: bool = False,
) -> None:
    """Sets `found_id` in the tables whose id has no name that we know.

    sides: the tables that are joined to the predictions. fitted, members: of a fit to predict with.
    """
    layout = inputs.reading.layout
    if fitted:
        roles: dict[str, Any] = {
            role: getattr(layout, role) or getattr(fitted, role) for role in USUAL_NAMES
        }
        layout = replace(layout, **{n: own for n, own in roles.items() if n not in FOLD_ROLES})
    sources = [*inputs.predictions, *filter(None, sides)]
    if len(inputs.reading.layout.id) > 1:
        return
    tables = [Table(source, inputs, layout, members, is_data=is_data) for source in sources]
    if all(table.named for table in tables):
        return
    if len(tables) == 1:
        _find_in_long_table(tables[0])
        return
    counters = {source.counter for source in sources if source.counter}
    if len(counters) > 1 or any(is_row_label(c) for source in sources for c in source.columns):
        hidden = [source for source in sources if source.counter]
        for source in hidden:
            source.show_counter()
            source.found_id = ()  # Unless it turns out to match.
        tables = [Table(source, inputs, layout, members, is_data=is_data) for source in sources]
    join = _best_join(tables)
    _refuse_member_as_id(join)
    _settle(tables, join)
    _settle_labels_beside_id(tables)


def find_id_of_data(inputs: Inputs) -> None:
    """As `find_shared_ids`, beside a fold file whose column id may only number the rows."""
    if inputs.folds is None:
        return
    data, folds = (
        Table(one, inputs, inputs.reading.layout) for one in (inputs.predictions[0], inputs.folds)
    )
    numbers = Key(folds, folds.named)
    if folds.named != ("id",) or not numbers.only_counts:
        find_shared_ids(inputs, [inputs.folds], is_data=True)
    elif len(data.named) == 1 and plain_name(*data.named) != "id":
        own = Key(data, data.named)
        if own.share_of(numbers) == numbers.share_of(own) == 1 and not own.only_counts:
            raise InputError(
                f"{folds.source.name}: its ids could be row numbers, or the values of "
                f"{listed(data.named)}, which {data.source.name} has in another order.",
                fix=f"Give prospicio folds the same {option('id')}, or call the fold file's column "
                f"{listed(data.named)}.",
            )


def _best_join(tables: Sequence[Table]) -> list[Key]:
    """A key in each of as many tables as can be. One that says something beats a count of rows."""
    for anchor in sorted(tables, key=lambda table: not table.named):
        others = [table for table in tables if table is not anchor]
        joins = [
            [key, *filter(None, (_partner(key, one) for one in others))] for key in anchor.keys
        ]
        joins = [join for join in joins if len(join) > 1]
        if not anchor.named and not any(_merit(join)[0] for join in joins):
            joins += filter(None, [_compound_join(anchor, others)])
        if joins:
            best = [join for join in joins if _merit(join) == max(map(_merit, joins))]
            _require_one_reading(best)
            return best[0]
    return []


def _merit(join: Sequence[Key]) -> tuple[bool, bool, int]:
    says_something = not any(key.is_label for key in join)
    says_something &= not all(key.only_counts for key in join)
    return says_something, not any(key.is_label for key in join), len(join)


def _partner(key: Key, table: Table) -> Key | None:
    matches = [own for own in table.keys if key.matches(own)]

    def merit(own: Key) -> tuple[bool, ...]:
        same_name = list(map(plain_name, own.columns)) == list(map(plain_name, key.columns))
        return same_name, not own.is_label, not own.only_counts

    best = [own for own in matches if merit(own) == max(map(merit, matches))]
    if any(not own.values.equals(best[0].values) for own in best):
        raise _unclear([own.columns[0] for own in best], table.source)
    return best[0] if best else None


def _compound_join(anchor: Table, others: Sequence[Table]) -> list[Key] | None:
    """Columns of one name that are an id only together, such as a store and a date."""
    join: list[Key] = []
    for table in others:
        shared = tuple(
            name
            for name in anchor.spare
            if name in table.spare and not is_row_label(name)
            if Key(anchor, (name,)).matches(Key(table, (name,)))
        )
        ours, theirs = (one.key(shared) if shared[1:] else None for one in (anchor, table))
        if ours and theirs and ours.matches(theirs) and (not join or join[0].columns == shared):
            join = [*(join or [ours]), theirs]
    return join or None


def _require_one_reading(joins: Sequence[Sequence[Key]]) -> None:
    """Several ids are as good as one if they pair the rows alike."""
    for other in joins[1:]:
        keys = {key.table: key for key in other}
        both = [
            Key(k.table, k.columns + keys[k.table].columns) for k in joins[0] if k.table in keys
        ]
        if not all(both[0].matches(key) for key in both[1:]):
            raise _unclear([join[0].columns[0] for join in joins], both[0].table.source)


def _unclear(columns: Sequence[str], source: Source) -> InputError:
    return InputError(
        f"{source.name}: the columns {listed(columns)} could each be the id, and they pair the "
        "rows differently.",
        fix=f"Name the id with {option('id')}.",
    )


def _settle(tables: Sequence[Table], join: Sequence[Key]) -> None:
    keys = {key.table: key for key in join}
    for table in tables:
        if table.named:
            continue
        if table in keys:
            table.source.found_id = keys[table].columns
        elif any(key.is_label and key.only_counts for key in table.keys):
            # A count of the rows that matches nothing says no more than their position.
            table.source.found_id = ()


def _refuse_member_as_id(join: Sequence[Key]) -> None:
    for key in join:
        if not any(one.table.named for one in join) and key.table.could_be_member(key):
            raise InputError(
                f"{key.table.source.name}: {listed(key.columns)} could be the id, or a member that "
                "another file repeats.",
                fix=f"Name the id with {option('id')}. If there is none, name the members with "
                f"{option('use')}.",
            )


def _settle_labels_beside_id(tables: Sequence[Table]) -> None:
    """Row labels may stand for another table's id, unless they match its row labels too."""
    for table, other in product(tables, repeat=2):
        if (
            table.named
            or not other.named
            or not (own := table.labels)
            or not (theirs := other.labels)
        ):
            continue
        named, found = Key(other, other.named), table.source.found_id
        if (
            (found and found != own.columns)
            or theirs.values.equals(named.values)
            or not own.matches(theirs)
        ):
            continue
        if own.matches(named) or not own.values.equals(theirs.values):
            raise InputError(
                f"{table.source.name} has only row labels, and {other.source.name} has both row "
                f"labels and the id {listed(other.named)}, so it is unclear which rows go "
                "together.",
                fix=f"Add {listed(other.named)} to {table.source.name}.",
            )
        table.source.found_id = ()


def _find_in_long_table(table: Table) -> None:
    """Its members share their ids, as files do."""
    if not table.within:
        return
    spare = tuple(name for name in table.spare if not is_row_label(name))
    shared = [k for k in table.keys if 2 * len(k.values.unique()) <= len(k.values) + 1]
    if not shared and spare[1:] and (key := table.key(spare)):
        shared = [key] if 2 * len(key.values.unique()) <= len(key.values) + 1 else []
    if shared:
        together = table.joined([name for key in shared for name in key.columns])
        if len(together.unique()) > len(shared[0].values.unique()):
            raise _unclear([key.columns[0] for key in shared], table.source)
        table.source.found_id = shared[0].columns
    elif any(key.is_label for key in table.keys):
        table.source.found_id = ()  # They number the lines, and so no two members share one.
