"""Reads members' predictions of any layout, with no fit to say what they should be."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.finding_ids import find_shared_ids
from prospicio_cli.files.predictions.layouts.batching import Batching
from prospicio_cli.files.predictions.layouts.plans import (
    FilePlan,
    PredictionFile,
    plan_file,
    tails,
)
from prospicio_cli.files.predictions.matrix import Matrix, fill_matrix
from prospicio_cli.files.predictions.placement import Placement, place_variables
from prospicio_cli.files.predictions.quantiles import place_levels
from prospicio_cli.files.predictions.reader import report_roles
from prospicio_cli.files.roles.hubs.columns import OUTPUT_ID, OUTPUT_TYPE
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import assign_roles
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker


class MemberReader:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs, reading = inputs, inputs.reading
        self._picker, self._layout = MemberPicker(reading.use, reading.drop), reading.layout
        if inputs.hub:  # All its kinds of rows lie in one table.
            self._layout = replace(
                self._layout, id=(*self._layout.id, OUTPUT_TYPE), variable=OUTPUT_ID
            )
        else:
            find_shared_ids(inputs, [])
        self.plans = list(filter(None, map(self._plan, inputs.predictions, inputs.names)))
        self.batching = Batching(self.plans, self._picker, inputs.journal)

    @property
    def id_columns(self) -> list[str]:
        return next((ids for plan in self.plans if (ids := plan.roles.columns(["id"]))), [])

    def matrices(self) -> Iterator[Matrix]:
        for place, (files, rows) in enumerate(self.batching.batches(self.plans, self._request)):
            matrix = fill_matrix(files, self._placement(files), rows)
            if not place:
                self._refuse_averaged_id(matrix)
                report_roles(rows.files, matrix.placement.members, self._inputs.journal)
            yield matrix

    def _refuse_averaged_id(self, matrix: Matrix) -> None:
        """Files whose ids do not match seem to have none."""
        first = matrix.values[0]
        is_doubtful = matrix.rows.keys is None and len(self.plans) > 1 and len(matrix.values) > 1
        if is_doubtful and not self._inputs.reading.response and (first == np.floor(first)).all():
            raise InputError(
                f"{matrix.origin(0, 0)} holds whole numbers, and could be an id that the files do "
                "not share.",
                fix=f"Name it with {option('id')}, or pass {option('response', 'continuous')} if "
                "it holds predictions.",
            )

    def _plan(self, source: Source, name: str) -> FilePlan | None:
        reading, alone = self._inputs.reading, self._inputs.is_one_table
        # A submission's column of predictions is often named as a target is.
        roles = assign_roles(
            source, self._layout, unsought=[] if alone else ["target"], reserved=reading.use
        )
        return plan_file(source, name, roles, reading, self._picker, alone=alone)

    def _request(self, plan: FilePlan) -> Request:
        return plan.request(self._inputs.reading, plan.roles.columns(["id", "member", "variable"]))

    def _placement(self, files: Sequence[PredictionFile]) -> Placement:
        reading = self._inputs.reading
        if reading.response == "quantile" and not self._inputs.hub:
            return place_levels(files)
        sizes = Counter(series.member for file in files for series in file.series)
        names, has_variables = tails(files), any(file.plan.roles.of("variable") for file in files)
        if max(sizes.values()) == 1 and not has_variables:
            names = names if len(names) == 1 else ["prediction"]
        return place_variables(files, names, ())
