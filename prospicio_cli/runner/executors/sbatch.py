"""Slurm's commands, and the script that we give to `sbatch`."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from prospicio_cli.errors import InputError, ProspicioError
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.tasks.work_folder import slug
from prospicio_cli.runner.worker.environment import SUPERVISOR, supervisor_variables

_USUAL_ARRAY_SIZE = 1001
# We set these, or could not follow a job that had them.
_OURS = re.compile(r"--(array|wait|wrap|clusters?|test-only)(=.*)?|-[aWM].*", re.DOTALL)
# These would hide jobs or their errors from us, or keep the environment from them.
_VARIABLES = (
    *("SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX", "SBATCH_WAIT", "SBATCH_CLUSTERS"),
    *("SBATCH_ERROR", "SBATCH_EXPORT", "SBATCH_GET_USER_ENV"),
)
_MEMORY = re.compile(r"--mem(-per-[cg]pu)?(=.*)?")  # sbatch takes only one of the three.
# A submitting job's own sizes can contradict the ones that the script asks for.
_INHERITED = ("SLURM_MEM_PER_", "SLURM_CPUS_PER_TASK")


def _slurm(*arguments: str) -> str:
    dropped: tuple[str, ...] = _VARIABLES + _INHERITED
    if re.search(",|^all$", os.environ.get("SLURM_CLUSTERS", "")):
        dropped += ("SLURM_CLUSTERS",)  # A job's number names it only within one cluster.
    done = subprocess.run(
        arguments,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env={name: value for name, value in os.environ.items() if not name.startswith(dropped)},
        start_new_session=True,  # Ctrl-C must not cut off a job's number.
        check=False,
    )
    if done.returncode:
        raise ProspicioError(
            f"{arguments[0]} failed: {' '.join(done.stderr.split())[:500]}",
            fix="Check the sbatch options and the cluster, and run the command again. It finds "
            "the jobs that were submitted.",
        )
    return done.stdout


def require_slurm(work: Path) -> None:
    for program in ("sbatch", "squeue", "scancel"):
        if shutil.which(program) is None:
            raise InputError(
                f"--executor slurm needs {program}, which is not on the PATH.",
                fix="Run this on the cluster's login node, or use --executor local.",
            )
    if "\\" in str(work) or not str(work).isprintable():
        raise InputError(f"Slurm cannot write logs under {work}.", fix="Choose another --work.")


def directives(options: str | Sequence[str], whose: str) -> list[str]:
    """The user's options, each as one word with its value, so that none is taken for a script."""
    try:
        words = shlex.split(options) if isinstance(options, str) else options
    except ValueError as error:
        raise InputError(f"{whose}: {error}.", fix="Quote it as in a shell.") from None
    joined: list[str] = []
    for word in words:
        is_value = not word.startswith("-")
        wants_value = joined and re.fullmatch(r"--[^=]+|-.", joined[-1])
        if _OURS.fullmatch(word) or not word.isprintable() or (is_value and not wants_value):
            raise InputError(
                f"{whose}: {word!r} cannot be passed to sbatch.",
                fix="Give resources, such as --mem=8G --time=30. The array is set for you.",
            )
        if is_value:
            joined[-1] += "=" * joined[-1].startswith("--") + word
        else:
            joined.append(word)
    return joined


def array_options(path: Path, member: Member, size: int, asked: Sequence[str]) -> list[str]:
    """Ours and then the user's. Of two alike, the later counts."""
    output = str(path.with_suffix("")).replace("%", "%%") + ".%a.out"
    memory = list(filter(_MEMORY.fullmatch, asked))
    return [
        f"--job-name=prospicio-{slug(member.name)}",
        f"--array=0-{size - 1}",
        f"--cpus-per-task={member.threads}",
        f"--output={output}",
        *(option for option in asked if option not in memory),
        *memory[-1:],
    ]


def _quoted(word: str) -> str:
    """As sbatch reads a directive, where a backslash escapes even between quotes."""
    return word if shlex.quote(word) == word else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def script(path: Path, member: Member, indexes: range, options: Sequence[str]) -> str:
    """Element i of the array runs task `indexes[i]` of the batch that `path` lies in."""
    command = shlex.join([*SUPERVISOR, "task", str(path.parent)])
    lines = [
        "#!/bin/sh",
        *(f"#SBATCH {_quoted(option)}" for option in options),
        "",
        f"# Written by prospicio. Each element fits the member {member.name!r} on one split.",
        *(f"export {name}={value}" for name, value in supervisor_variables().items()),
        f'exec {command} "$(({indexes.start} + SLURM_ARRAY_TASK_ID))"',
    ]
    return "\n".join(lines) + "\n"


def array_limit() -> int:
    """How many elements an array may have, when they are numbered from 0."""
    config = _slurm("scontrol", "show", "config") if shutil.which("scontrol") else ""
    found = re.findall(r"(?:^MaxArraySize\s*= |\bmax_array_tasks=)(\d+)", config, re.MULTILINE)
    if (limit := min(map(int, found), default=_USUAL_ARRAY_SIZE)) == 0:
        raise ProspicioError(
            "This cluster has job arrays switched off.", fix="Use --executor local inside a job."
        )
    return limit


def submit(path: Path, options: Sequence[str]) -> str:
    """SBATCH_* variables override a script's options, and the command line overrides both."""
    answer = _slurm("sbatch", "--parsable", *options, "--", str(path))
    if not (found := re.findall(r"^(\d+)(?:;.*)?$", answer, re.MULTILINE)):
        raise ProspicioError(f"sbatch gave no job number: {answer.strip()[:300]}")
    return str(found[-1])


class State(NamedTuple):
    name: str
    reason: str = ""  # Why it is pending, if it is.


States = dict[tuple[str, str], State]


def states() -> States:
    """By array and element, for this user's jobs. Slurm forgets a job minutes after it ends."""
    options = ("--noheader", "--array", "--all", "--states=all", f"--user={os.getuid()}")
    listing = _slurm("squeue", *options, "--format=%F %K %T %r")
    lines = (line.split(maxsplit=3) for line in listing.splitlines())
    return {(line[0], line[1]): State(*line[2:]) for line in lines if len(line) > 2}


def cancel(jobs: Iterable[str]) -> None:
    _slurm("scancel", "--quiet", *jobs)
