"""The mean loss of a blend as a function of its weights, worked out block by block."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from prospicio_cli.stats.arrays import Counts, Floats, Ints
from prospicio_cli.stats.base.block_memory import BlockMemory
from prospicio_cli.stats.base.losses import SmoothLoss, SquaredError
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import ordered_map, row_blocks

# Blocks past this are rebuilt on each pass, so memory stays near one copy of the predictions.
_CACHE_BYTES = 120_000_000
_CACHE_BYTES_FOR_DENSITIES = 160_000_000  # Theirs take an exponential for each value.
_SAMPLE_EVERY = 16
_MANY_MEMBERS = 200


@dataclass(eq=False)
class _Block:
    variable: int
    rows: slice
    room: Floats | None  # Its share of the cache.
    is_cached: bool = False
    products: BlockMemory = field(default_factory=BlockMemory)


class Objective:
    """Each call names the entries that count, as an (n_variables, n_rows) mask.

    So the whole data, every fold's fitting side and any cell mask share one design matrix, and
    several weight vectors share one pass over it.
    """

    def __init__(self, data: Predictions, members: Ints) -> None:
        self.data = data
        self.members = members
        assert isinstance(data.response.loss, SmoothLoss)
        self.loss = data.response.loss
        # A power of two rescales without rounding, and keeps squares of any target finite.
        largest = np.abs(data.truth).max() if self.loss.degree else 0.5
        self.unit = float(np.ldexp(1.0, np.frexp(largest)[1]))
        self._blocks: list[_Block] = []
        # One allocation gets huge pages, which are far cheaper to fill than many small ones.
        most = _CACHE_BYTES_FOR_DENSITIES if data.response.is_log_density else _CACHE_BYTES
        free = np.empty(min(data.truth.size * members.size, most // 8))
        for variable in range(len(data.variables)):
            for rows in row_blocks(data.n_rows, members.size):
                size = members.size * (rows.stop - rows.start)
                room = free[:size].reshape(members.size, -1) if size <= free.size else None
                self._blocks.append(_Block(variable, rows, room))
                free = free[size:]

    @property
    def is_large(self) -> bool:
        """Whether a pass costs enough that an approximate Hessian pays."""
        return (
            self.data.truth.size * self.members.size > 1_000_000
            or self.members.size > _MANY_MEMBERS
        )

    def sample(self) -> "Objective | None":
        """The same objective on a part of the rows, if there are enough to learn from."""
        if self.data.truth.size < _SAMPLE_EVERY * max(8_000, 500 * self.members.size):
            return None
        part = copy(self)
        part._blocks = self._blocks[::_SAMPLE_EVERY]
        return part

    def evaluate(self, weights: Floats, masks: Sequence[Counts]) -> tuple[Floats, Floats]:
        """Losses (n,) and gradients (n, n_members) of n weight vectors, each under its mask."""

        def sums(block: _Block) -> Floats:
            design, truth = self._design(block)
            admitted = np.stack([mask[block.variable, block.rows] for mask in distinct])
            counts = self.data.weigh(admitted, block.rows)
            height, fall = self.loss.curve(weights @ design, truth, counts)
            result = np.empty((len(masks), 2 + len(design)))
            result[:, 0], result[:, 1], result[:, 2:] = (
                counts.sum(axis=1),
                height,
                -(fall @ design.T),
            )
            return result

        distinct = masks[:1] if all(mask is masks[0] for mask in masks) else masks
        none = np.zeros((len(masks), 2 + self.members.size))
        means = _per_unit_weight(sum(ordered_map(sums, self._blocks_in(distinct)), none))
        return means[:, 0], means[:, 1:]

    def alone(self, mask: Counts) -> Floats:
        """Each member's own summed loss."""

        def sums(block: _Block) -> Floats:
            design, truth = self._design(block)
            counts = self.data.weigh(mask[block.variable, block.rows], block.rows)
            return self.loss.curve(design.copy(), truth, counts)[0]

        return np.asarray(sum(ordered_map(sums, self._blocks)))

    def hessian(self, weights: Floats, mask: Counts, columns: Ints) -> Floats:
        """Second derivatives among `columns`, valid for moves whose weights sum to zero."""
        if isinstance(self.loss, SquaredError) and self.members.size <= _MANY_MEMBERS:
            return self._constant_hessian(weights, mask).take(columns, 0).take(columns, 1)

        def sums(block: _Block) -> tuple[float, Floats]:
            design, truth = self._design(block)
            counts = self.data.weigh(mask[block.variable, block.rows], block.rows)
            blend = weights @ design
            # Centring first keeps the small differences between near-collinear members.
            rooted = (design if columns.size == len(design) else design[columns]) - blend
            if self.loss.is_convex:
                rooted *= np.sqrt(counts) * self.loss.root_curvature(blend, truth)
                products = rooted @ rooted.T
            else:
                products = rooted * (counts * self.loss.curvature(blend, truth)) @ rooted.T
            return float(counts.sum()), products

        total, hessian = 0.0, np.zeros((columns.size, columns.size))
        for count, products in ordered_map(sums, self._blocks_in([mask])):
            total += count
            hessian += products
        hessian /= total or 1
        return hessian if self.loss.is_convex else _turned_upward(hessian)

    def _constant_hessian(self, weights: Floats, mask: Counts) -> Floats:
        """A block's part does not depend on the weights, so fits that share its rows share it."""

        def sums(block: _Block, rows: slice, own: Counts) -> Floats:
            counts = self.data.weigh(own, rows)
            within = slice(rows.start - block.rows.start, rows.stop - block.rows.start)
            rooted = self._design(block)[0][:, within] * np.sqrt(2 * counts)
            rooted -= rooted[np.vecdot(rooted, rooted).argmin()]
            return np.column_stack([np.full(weights.size, counts.sum()), rooted @ rooted.T])

        def recalled(block: _Block) -> Floats:
            return block.products.total(
                block.rows, mask[block.variable, block.rows], partial(sums, block)
            )

        none = np.zeros((weights.size, weights.size + 1))
        hessian = _per_unit_weight(sum(ordered_map(recalled, self._blocks_in([mask])), none))
        along = hessian @ weights  # Centres it on the blend, as for the other losses.
        return np.asarray(hessian - along - along[:, None] + along @ weights)

    def _blocks_in(self, masks: Sequence[Counts]) -> list[_Block]:
        return [b for b in self._blocks if any(mask[b.variable, b.rows].any() for mask in masks)]

    def _design(self, block: _Block) -> tuple[Floats, Floats]:
        truth = self.data.truth[block.variable, block.rows]
        design = block.room
        if design is None or not block.is_cached:
            predicted = self.data.predicted(block.variable, block.rows)
            design = self.loss.design(predicted[:, self.members], truth)
            if self.unit != 1:
                design /= self.unit
            if block.room is not None:
                block.room[:], block.is_cached = design, True
        return design, truth if self.unit == 1 else truth / self.unit


def _per_unit_weight(sums: Floats) -> Floats:
    """Divides by the first column, the total weight. A sample may hold none of a mask's rows."""
    return sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)


def _turned_upward(hessian: Floats) -> Floats:
    """With the sign of any downward curvature changed, so that a Newton step still descends."""
    size = np.sqrt(np.abs(hessian).max(axis=1)).clip(1e-150)
    values, vectors = np.linalg.eigh(hessian / size / size[:, None])
    return np.asarray((vectors * np.abs(values)) @ vectors.T * size * size[:, None])
