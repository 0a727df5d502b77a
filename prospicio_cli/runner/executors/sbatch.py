"""Slurm's commands, and the script that we give to `sbatch`."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from prospicio_cli.errors import InputError, ProspicioError
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.tasks.work_folder import slug
from prospicio_cli.runner.worker.environment import SUPERVISOR, supervisor_variables

_USUAL_ARRAY_SIZE = 1001
# We set these, or could not follow a job that had them.
_OURS = re.compile(r"--(array|wait|wrap|clusters?|test-only)(=.*)?|-[aWM].*", re.DOTALL)
# These would hide jobs from squeue or scancel, or override the script.
_VARIABLES = ("SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX", "SBATCH_WAIT")
# A submitting job's own sizes can contradict the ones that the script asks for.
_INHERITED = ("SLURM_MEM_PER_", "SLURM_CPUS_PER_TASK")


def _slurm(*arguments: str) -> str:
    dropped = _VARIABLES + _INHERITED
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
    """The user's options, one to a line with its value."""
    try:
        words = shlex.split(options) if isinstance(options, str) else options
    except ValueError as error:
        raise InputError(f"{whose}: {error}.", fix="Quote it as in a shell.") from None
    lines: list[str] = []
    for word in words:
        if _OURS.fullmatch(word) or not word.isprintable() or not (lines or word.startswith("-")):
            raise InputError(
                f"{whose}: {word!r} cannot be passed to sbatch.",
                fix="Give resources, such as --mem=8G --time=30. The array is set for you.",
            )
        if word.startswith("-"):
            lines.append(_quoted(word))
        else:
            lines[-1] += f" {_quoted(word)}"
    return lines


def _quoted(word: str) -> str:
    """As sbatch reads a directive, where a backslash escapes even between quotes."""
    return word if shlex.quote(word) == word else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def script(path: Path, member: Member, indexes: range, options: Sequence[str]) -> str:
    """Element i of the array runs task `indexes[i]` of the batch that `path` lies in."""
    output = str(path.with_suffix("")).replace("%", "%%") + ".%a.out"
    own = [
        f"--job-name=prospicio-{slug(member.name)}",
        f"--array=0-{len(indexes) - 1}",
        f"--cpus-per-task={member.threads}",
        _quoted(f"--output={output}"),
    ]
    command = shlex.join([*SUPERVISOR, "task", str(path.parent)])
    lines = [
        "#!/bin/sh",
        *(f"#SBATCH {line}" for line in (*own, *options)),  # Of two alike, the later counts.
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


def submit(path: Path) -> str:
    answer = _slurm("sbatch", "--parsable", str(path))
    if not (found := re.findall(r"^(\d+)(?:;.*)?$", answer, re.MULTILINE)):
        raise ProspicioError(f"sbatch gave no job number: {answer.strip()[:300]}")
    return str(found[-1])


def states() -> dict[tuple[str, str], str]:
    """By array and element, for this user's jobs. Slurm forgets a job minutes after it ends."""
    options = ("--noheader", "--array", "--all", "--states=all", f"--user={os.getuid()}")
    lines = map(str.split, _slurm("squeue", *options, "--format=%F %K %T").splitlines())
    return {(line[0], line[1]): line[2] for line in lines if len(line) == 3}


def cancel(jobs: Iterable[str]) -> None:
    _slurm("scancel", "--quiet", *jobs)
