"""How the process that runs tasks is started, here and on a cluster's nodes."""

from prospicio_cli.worker_process import RUN_MODULE

_THREADS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",  # What n_jobs=-1 means to scikit-learn.
)

SUPERVISOR = (*RUN_MODULE, "prospicio_cli.runner.worker.supervisor")
PREDICTOR = (*RUN_MODULE, "prospicio_cli.runner.worker.predictor")


def thread_limits(threads: int) -> dict[str, str]:
    """These never follow --jobs, since the number of threads can change a sum's last bit."""
    return dict.fromkeys(_THREADS, str(threads))


def supervisor_variables() -> dict[str, str]:
    return thread_limits(1) | {"PYTHONHASHSEED": "0"}
