"""What Slurm's states and reasons mean for a task, and which option cures them."""

import re

from prospicio_cli.runner.executors.sbatch import State

FORGOTTEN = "no longer known to Slurm"
# In these, Slurm's word counts for more than what the task said as it was killed.
CUT_SHORT = {
    *("CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE")
}
ENDED = {*CUT_SHORT, "COMPLETED", "FAILED", FORGOTTEN}
# NFS may show a node's file this much later. A job that failed may well have left none.
SECONDS_FOR_FILES = {"COMPLETED": 60.0, "FAILED": 15.0, FORGOTTEN: 15.0}

_WHERE = "in --sbatch or the member's sbatch"
_CURES = {
    "OUT_OF_MEMORY": f" It ran out of memory; raise --mem {_WHERE}.",
    "TIMEOUT": f" It ran out of time; raise --time {_WHERE}.",
}
# Limits on one job, which no waiting lifts, with what to change. The first that matches counts.
_NEVER = {
    r"PartitionTimeLimit|(QOS|Assoc)MaxWallDurationPerJobLimit": "--time or --partition",
    r"MaxMemPerLimit|(QOS|Assoc)MaxMem(ory)?Per(Job|Node)": "--mem",
    r"InvalidAccount|AccountNotAllowed": "--account",
    r"InvalidQOS|QOSNotAllowed": "--qos",
    r"DependencyNeverSatisfied": "--dependency",
    r"Partition(NodeLimit|Config)|BadConstraints|QOSMin.*|(QOS|Assoc)Max.*Per(Job|Node)(Limit)?": (
        "the resources or --partition"
    ),
}
# Slurm says this first, and gives the true reason once its scheduler has looked at the job.
_FIRST_GUESS, _SECONDS_FOR_SCHEDULER = "PartitionConfig", 120
_NEEDS_SOMEONE = re.compile(r"JobHeld.*|Partition(Down|Inactive)|ReqNodeNotAvail.*|.*\bheld")


def cure(state: str) -> str:
    return _CURES.get(state, "")


def why_never(state: State, seconds_watched: float) -> str | None:
    """For a pending job that cannot ever start."""
    if state.reason == _FIRST_GUESS and seconds_watched < _SECONDS_FOR_SCHEDULER:
        return None
    for reasons, options in _NEVER.items():
        if state.name == "PENDING" and re.fullmatch(reasons, state.reason):
            return f"can never start ({state.reason}), and was cancelled. Change {options} {_WHERE}"
    return None


def needs_someone(reason: str) -> bool:
    """As opposed to waiting for its turn."""
    return bool(_NEEDS_SOMEONE.fullmatch(reason))
