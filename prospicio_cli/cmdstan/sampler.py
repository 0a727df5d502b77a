"""Samples the Stan programs by NUTS."""

import json
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from prospicio_cli.cmdstan.programs import Program, prepare
from prospicio_cli.cmdstan.session import SCRATCH_FIX, Session, WorkerError, open_session
from prospicio_cli.errors import ProspicioError
from prospicio_cli.journal import Journal
from prospicio_cli.stats.arrays import Floats

_ITERATION = re.compile(r"Chain \[(\d+)\] Iteration:\s*(\d+)")
_NEARLY_FULL = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Nuts:
    chains: int
    draws: int
    tune: int
    metric: str
    adapt_delta: float
    max_depth: int


class Sampler(ExitStack):
    """A context manager. Nothing is started, installed or compiled until it is needed."""

    def __init__(self, journal: Journal, *, jobs: int, offline: bool) -> None:
        super().__init__()
        self.journal, self._jobs, self._offline = journal, jobs, offline
        self._programs: dict[str, Program] = {}

    @cached_property
    def _session(self) -> Session:
        return self.enter_context(open_session())

    def start(self) -> None:
        """Lets cmdstanpy load in the background."""
        _ = self._session

    def program(self, name: str) -> Program:
        if name not in self._programs:
            found = prepare(name, self._session, self.journal, offline=self._offline)
            self._programs[name] = found
        return self._programs[name]

    def sample(
        self, name: str, data: Mapping[str, Any], variables: Sequence[str], nuts: Nuts, seed: int
    ) -> dict[str, Floats]:
        """Each variable's draws, (size, n_chains, n_draws)."""
        program, scratch = self.program(name), self._session.scratch
        try:
            with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
                try:
                    return self._run(program, data, variables, nuts, seed, Path(folder))
                except WorkerError as error:
                    raise _failure(str(error), program, scratch) from error
        except OSError as error:
            raise _write_failure(scratch, error.strerror or str(error)) from error

    def _run(
        self,
        program: Program,
        data: Mapping[str, Any],
        variables: Sequence[str],
        nuts: Nuts,
        seed: int,
        folder: Path,
    ) -> dict[str, Floats]:
        with (folder / "data.json").open("w") as file:
            _write_json(file, data)
        adaptation = {"adapt_delta": nuts.adapt_delta} if nuts.tune else {"adapt_engaged": False}
        options = {
            "data": str(folder / "data.json"),
            "output_dir": str(folder),
            "chains": nuts.chains,
            "parallel_chains": min(self._jobs, nuts.chains),
            "force_one_process_per_chain": True,
            "seed": seed,
            "iter_warmup": nuts.tune,
            "iter_sampling": nuts.draws,
            "metric": nuts.metric,
            "max_treedepth": nuts.max_depth,
            "step_size": 0.5,
            "sig_figs": 12,
            "refresh": 20,
            **adaptation,
        }
        reached: dict[str, int] = {}
        with self.journal.progress("Sampling") as advance:

            def watch(line: str) -> None:
                for chain, iteration in _ITERATION.findall(line):
                    done, reached[chain] = int(iteration) - reached.get(chain, 0), int(iteration)
                    advance(done / (nuts.chains * (nuts.tune + nuts.draws)))

            self._session.call(
                "sample",
                program.toolchain.run_environment(),
                watch,
                executable=str(program.executable),
                variables=list(variables),
                out=str(folder / "draws.npz"),
                options=options,
            )
        with np.load(folder / "draws.npz") as stored:
            return dict(stored)


def _write_json(file: IO[str], data: Mapping[str, Any]) -> None:
    """A matrix goes row by row: as Python lists, a large one would take several times its size."""
    for position, (name, value) in enumerate(data.items()):
        file.write(f'{"," if position else "{"}"{name}":')
        if (array := np.asarray(value)).ndim < 2:
            file.write(json.dumps(array.tolist()))
            continue
        for number, row in enumerate(array):
            file.write(("," if number else "[") + json.dumps(row.tolist()))
        file.write("]")
    file.write("}")


def _write_failure(scratch: Path, reason: str) -> ProspicioError:
    return ProspicioError(
        f"Writing Stan's files under {scratch.parent} failed: {reason}.", fix=SCRATCH_FIX
    )


def _failure(said: str, program: Program, scratch: Path) -> ProspicioError:
    # CmdStan does not notice a failed write: its files just come out short.
    if "No space" in said or shutil.disk_usage(scratch).free < _NEARLY_FULL:
        return _write_failure(scratch, "the disk is full")
    reason = " ".join(said.partition("Command and output files")[0].split())[:300]
    return ProspicioError(
        f"CmdStan stopped before it had finished: {reason}",
        fix="Check the job's memory and the space or quota in TMPDIR. If the program is damaged, "
        f"remove {program.executable.parent} and run again.",
    )
