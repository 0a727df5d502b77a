"""`setup`."""

from prospicio_cli.cli.options.shared import OfflineOption, RunOptions


def setup(offline: OfflineOption = False, *, run: RunOptions) -> None:
    """Find or install CmdStan, and compile the models.

    `hstack` does this on first use. Run it ahead of time on a login node or in a container build.
    It writes only to the cache, which PROSPICIO_CACHE moves.

    \b
    Example:
      prospicio setup
    """
    from prospicio_cli.workflows.setup import run_setup

    run_setup(run, offline=offline)
