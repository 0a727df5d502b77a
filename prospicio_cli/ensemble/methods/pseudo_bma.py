"""The softmax of the members' total log densities."""

from prospicio_cli.ensemble.methods.by_density import DensityMethod
from prospicio_cli.ensemble.model.method import Problem
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.pseudo_bma import pseudo_bma


class PseudoBma(DensityMethod):
    name = "pseudo-bma"

    def weigh(self, problem: Problem, lpd: Floats, counts: Floats) -> Floats:
        return pseudo_bma(lpd, counts)
