"""Reads the members' predictions of new rows, for a second-level model."""

from dataclasses import replace

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.ids import Keys
from prospicio_cli.files.predictions.gaps import split_groups
from prospicio_cli.files.predictions.new_rows import Expected, NewRowReader
from prospicio_cli.files.predictions.reader import Labelled
from prospicio_cli.files.raw_data.table import Table
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables.arrow import concatenate
from prospicio_cli.settings import Reading, refuse_if
from prospicio_cli.workflows.validation.parts import Part


def read_new_part(dataset: Labelled, reading: Reading) -> Part:
    refuse_if(dataset.by is not None, "With --meta and --by COL, --test is not supported.")
    expected = Expected(
        members=dataset.data.members,
        response=dataset.data.response,
        variables=dataset.data.variables,
        classes=dataset.classes,
        layout=dataset.layout,
    )
    reader = NewRowReader(expected, Inputs(reading))
    batches = list(reader.batches(dataset.data.members))
    for batch in batches:
        for gap in np.argwhere(np.isnan(batch.matrix.values))[:1]:
            raise InputError(f"{batch.matrix.origin(*gap)}: no prediction.", fix="Fill it in.")
    ids = {name: concatenate([b.ids.parts[name] for b in batches]) for name in batches[0].ids.parts}
    table = Table(keys=Keys(ids), features={})
    # No combiner reads the targets of the part that it predicts, so any row's will do.
    data = dataset.data.take(np.zeros(len(table), dtype=np.intp))
    data = replace(data, values=np.concatenate([b.matrix.values for b in batches], axis=-1))
    labelled = Labelled(data=data, classes=dataset.classes, layout=dataset.layout, by=None)
    return Part(rows=np.arange(len(table)), groups=list(split_groups(labelled)), table=table)
