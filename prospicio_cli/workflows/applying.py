"""What `predict` and `spread` share: each row's weights, and one rule for gaps."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.atomic import check_output
from prospicio_cli.files.fit import Fit, Result
from prospicio_cli.files.gaps import find_gaps, find_predicted
from prospicio_cli.files.hubs import OUTPUT_TYPE
from prospicio_cli.files.inputs import Inputs
from prospicio_cli.files.keys import Keys
from prospicio_cli.files.new_rows import NewRowReader, NewRows
from prospicio_cli.files.writer import output_format
from prospicio_cli.report.summary import print_json
from prospicio_cli.settings import Reading, Run, only_with, refuse_if
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.combiner import Combiner
from prospicio_cli.stats.parallel import ordered_map, row_blocks
from prospicio_cli.stats.responses import LPD, MULTICLASS, RESPONSES, Response
from prospicio_cli.stats.splits import rows_by_code
from prospicio_cli.workflows.resources import use_cpus
from prospicio_cli.workflows.varying_weights import Weigher

log = logging.getLogger(__name__)

# Takes a combiner, predictions (width, n_members, n_rows), the response's position and which
# members are known. Gives (n_statistics, width, n_rows).
Formula = Callable[[Combiner, Floats, int, Bools | None], Floats]


@dataclass(frozen=True, eq=False)
class Applied:
    ids: Keys
    outputs: tuple[str, ...]
    values: Floats  # (n_statistics, n_outputs, n_rows)


@dataclass(frozen=True, eq=False)
class _Part:
    """The entries of one batch that share a set of weights."""

    label: str
    variable: int
    rows: Ints | slice


class _MustReadAllMembersError(Exception):
    """Whether a row is predicted at all depends on members that were not read."""


class Application:
    def __init__(
        self,
        fit: Fit,
        reading: Reading,
        run: Run,
        formats: Sequence[str],
        *,
        equal: bool = False,
        long: bool = False,
    ) -> None:
        refuse_if(run.json and not run.out, "--json needs -o: the table would also go to stdout.")
        use_cpus(run.jobs)
        self.run, self.missing = run, reading.missing
        self.fit = fit
        inputs = Inputs(reading, dict(fit.reading.where).get(OUTPUT_TYPE, ("quantile",)))
        check_output(run.out, inputs.paths())
        self.format = output_format(run.out, formats)
        self.is_regression = fit.options.method == "linear" and not equal
        if self.is_regression and self.missing in ("rescale", "drop-members"):
            raise InputError(
                f"--missing {self.missing} needs weights that sum to 1, unlike a linear fit's.",
                fix="Use --missing drop-rows, or fill the gaps.",
            )
        only_with("--by", reading.layout.by, "a fit made with it", bool(fit.groups))
        varies = fit.hierarchy is not None and not equal
        only_with("--covariates", reading.covariates, "the weights of an hstack fit", varies)
        self._weigher = Weigher(fit) if varies else None
        self.response = response_of_files(fit, reading)
        self.reader = NewRowReader(fit, inputs, self.response, carry=long)
        self._weights = {
            label: {m.name: 1.0 if equal else m.weight for m in result.members if equal or m.weight}
            for label, result in fit.results.items()
        }
        self.rows_written = self._left_out = 0

    def write(self, formula: Formula, sink: Callable[[Iterator[Applied]], None]) -> None:
        needed = [m for m in self.reader.members if any(m in w for w in self._weights.values())]
        try:
            self._write(formula, sink, needed if self.reader.streams else self.reader.members)
        except _MustReadAllMembersError:
            self._write(formula, sink, self.reader.members)
        if self._left_out:
            lacking = "predictions or covariates" if self._weigher else "predictions"
            log.warning("Left out %s without %s.", counted(self._left_out, "row"), lacking)

    def finish(self, warnings: list[str]) -> None:
        if self.run.json:
            summary = {"rows": self.rows_written, "rows_left_out": self._left_out}
            print_json({**summary, "response": self.response.name, "warnings": warnings})

    def _write(
        self, formula: Formula, sink: Callable[[Iterator[Applied]], None], members: list[str]
    ) -> None:
        if self.missing == "drop-members":
            self._drop_members_with_gaps(members)
        combiners = {
            label: stored_combiner(
                self.fit,
                result if self.is_regression else replace(result, intercept=None),
                self._weights[label],
                members,
            )
            for label, result in self.fit.results.items()
        }

        def apply(batch: NewRows) -> tuple[Applied, int]:
            return self._apply(batch, combiners, formula)

        def batches() -> Iterator[Applied]:
            self.rows_written = self._left_out = 0
            read = self.reader.batches(members)
            # Weighing rows keeps every thread busy within a batch.
            for applied, left_out in (map if self._weigher else ordered_map)(
                apply, read if self.reader.streams else list(read)
            ):
                self.rows_written += len(applied.ids)
                self._left_out += left_out
                yield applied
            if not self.rows_written:
                raise InputError("No row has the predictions it needs.", fix="Check the input.")

        sink(batches())

    def _parts(self, batch: NewRows) -> list[_Part]:
        variables = range(len(self.fit.variables))
        if batch.by is None:
            labels = self.fit.variables if self.fit.by_variable else [""] * len(variables)
            pairs = zip(labels, variables, strict=True)
            return [_Part(label, v, slice(None)) for label, v in pairs if label in self._weights]
        codes, names = batch.by
        parts = []
        for label, rows in zip(["", *names], rows_by_code(codes + 1, len(names) + 1), strict=True):
            if rows.size and label not in self._weights:
                matrix = batch.matrix
                raise InputError(
                    f"{matrix.pieces[0].frame.source.name}: {matrix.rows.describe(rows[0])} has "
                    f"{self.fit.layout.by} {label!r}, and the fit has weights only for "
                    f"{listed(self._weights)}.",
                    fix="Leave such rows out with --where, or fit without --by.",
                )
            parts += [_Part(label, variable, rows) for variable in variables if rows.size]
        return parts

    def _gaps(self, batch: NewRows) -> tuple[Bools, Bools] | None:
        """The gaps that matter, (n_variables, n_members, n_rows), and the entries predicted."""
        values, members = batch.matrix.values, batch.matrix.placement.members
        if (gaps := find_gaps(values, len(self.fit.variables))) is None:
            return None
        predicted = find_predicted(values, len(gaps))
        if len(members) < len(self.reader.members) and not predicted.all():
            raise _MustReadAllMembersError
        needed = np.zeros(gaps.shape, dtype=bool)
        for part in self._parts(batch):
            used = np.array([member in self._weights[part.label] for member in members])
            needed[part.variable][:, part.rows] = used[:, None]
        return gaps & needed & predicted[:, None], predicted

    def _drop_members_with_gaps(self, members: list[str]) -> None:
        lacking: set[tuple[str, str]] = set()
        for batch in self.reader.batches(members):
            for gaps, _ in filter(None, [self._gaps(batch)]):
                for part in self._parts(batch):
                    absent = gaps[part.variable][:, part.rows].any(axis=1)
                    lacking.update((part.label, members[m]) for m in np.flatnonzero(absent))
        for label, member in lacking:
            del self._weights[label][member]
        if not all(self._weights.values()):
            raise InputError("Every member with weight has gaps.", fix="Use --missing rescale.")
        if lacking:
            names = listed(sorted({member for _, member in lacking}))
            log.warning("Left out for their gaps, with the other weights rescaled: %s.", names)

    def _apply(
        self, batch: NewRows, combiners: dict[str, Combiner], formula: Formula
    ) -> tuple[Applied, int]:
        values = batch.matrix.values
        kept, known = np.ones(values.shape[-1], dtype=bool), None
        if (found := self._gaps(batch)) is not None:
            gaps, predicted = found
            kept, known = any_along(predicted, 0), ~gaps & predicted[:, None]
            if self.missing == "drop-rows":
                kept &= ~gaps.any(axis=(0, 1))
            elif gaps.any():
                self._judge_gaps(batch, gaps)
        width = len(values) // len(self.fit.variables)
        by_row = None
        if self._weigher:
            may_drop = self.missing == "drop-rows"
            (by_row,) = self._weigher(batch.matrix.rows, batch.files, kept, may_drop=may_drop)
            kept = kept & ~np.isnan(by_row[0])
            by_row = self._of_members(by_row, batch.matrix.placement.members)

        def compute(work: tuple[_Part, Ints | slice]) -> tuple[slice, Ints | slice, Floats]:
            part, rows = work
            outputs = slice(part.variable * width, (part.variable + 1) * width)
            here = None if known is None else known[part.variable][:, rows]
            combiner = combiners[part.label]
            if by_row is not None:
                combiner = replace(combiner, weights=by_row[:, rows])
            result = formula(combiner, values[outputs][..., rows], part.variable, here)
            return outputs, rows, result

        work = [
            (part, block if isinstance(part.rows, slice) else part.rows[block])
            for part in self._parts(batch)
            for block in row_blocks(kept[part.rows].size, values.shape[1] * width)
        ]
        results = None
        for outputs, rows, result in ordered_map(compute, work):
            if results is None:
                results = np.full((len(result), len(values), kept.size), np.nan)
            results[:, outputs][..., rows] = result
        assert results is not None
        names = batch.matrix.placement.outputs
        if kept.all():
            return Applied(batch.ids, names, results), 0
        rows = np.flatnonzero(kept)
        return Applied(batch.ids.take(rows), names, results[..., rows]), kept.size - rows.size

    def _of_members(self, by_row: Floats, members: Sequence[str]) -> Floats:
        """Every member's weights in each row, as those of `members` less any that were dropped."""
        used = np.array([member in self._weights[""] for member in members])
        by_row = by_row[[self.reader.members.index(member) for member in members]] * used[:, None]
        with np.errstate(invalid="ignore"):
            by_row /= by_row.sum(axis=0)
        return np.asarray(np.nan_to_num(by_row))

    def _judge_gaps(self, batch: NewRows, gaps: Bools) -> None:
        if self.missing == "rescale":
            return
        matrix, width = batch.matrix, len(batch.matrix.values) // len(gaps)
        variable, member, row = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
        if matrix.slot(0, member) is None:
            lacking = np.flatnonzero(gaps.any(axis=(0, 2))).tolist()
            names = matrix.placement.members
            raise self.reader.absent([names[m] for m in lacking if matrix.slot(0, m) is None])
        output = variable * width
        output += int(np.isnan(matrix.values[output : output + width, member, row]).argmax())
        raise InputError(
            f"{matrix.origin(output, member, row)}: no prediction, and the member has weight.",
            fix="Predict it, or pass --missing rescale, drop-rows or drop-members.",
        )


def response_of_files(fit: Fit, reading: Reading) -> Response:
    """Weights fitted on log densities may also combine the same members' predictions."""
    fitted = RESPONSES[fit.response]
    asked = LPD if reading.lpd else RESPONSES[reading.response] if reading.response else fitted
    if asked is not fitted and (fitted is not LPD or asked is MULTICLASS):
        raise InputError(
            f"The fit combines predictions of kind {fitted.name}, not {asked.name}.",
            fix="Leave --response and --lpd out.",
        )
    return asked


def stored_combiner(
    fit: Fit, result: Result, shares: dict[str, float], members: Collection[str]
) -> Combiner:
    weights = np.array([shares.get(member, 0.0) for member in members])
    if (
        result.intercept is None and abs(weights.sum() - 1) > 1e-12
    ):  # Else they are used to the bit, as stored.
        weights /= weights.sum()
    cuts = None
    if fit.options.method == "committee":
        stored = {member.name: member.thresholds or {} for member in result.members}
        table = [[stored.get(member, {}).get(name) for member in members] for name in fit.variables]
        cuts = np.array(table, dtype=np.float64)
    return Combiner(
        method=fit.options.method,
        weights=weights,
        eligible=weights != 0,
        cuts=cuts,
        intercept=result.intercept,
    )
