"""What fitting may use besides the data: a seed, the journal and Stan."""

from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from prospicio_cli.journal import Journal
from prospicio_cli.stats.parallel import cpus_in_use

if TYPE_CHECKING:
    from prospicio_cli.cmdstan.sampler import Sampler


class FitContext(ExitStack):
    """A context manager. Stan is started only if a method asks for it, and ends with this."""

    def __init__(self, seed: int, journal: Journal, *, offline: bool = False) -> None:
        super().__init__()
        self.seed, self.journal, self._offline = seed, journal, offline

    @cached_property
    def sampler(self) -> "Sampler":
        from prospicio_cli.cmdstan.sampler import Sampler

        sampler = Sampler(self.journal, jobs=cpus_in_use(), offline=self._offline)
        return self.enter_context(sampler)
