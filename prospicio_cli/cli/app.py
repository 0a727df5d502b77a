"""The `prospicio` program."""

import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any

import typer

from prospicio_cli.cli.command import HELP_ALL, ClosedPipeError, Command
from prospicio_cli.cli.commands.combine import combine
from prospicio_cli.cli.commands.folds import folds
from prospicio_cli.cli.commands.hstack import hstack
from prospicio_cli.cli.commands.loo import loo
from prospicio_cli.cli.commands.oof import oof
from prospicio_cli.cli.commands.report import report
from prospicio_cli.cli.commands.score import score
from prospicio_cli.cli.commands.setup import setup
from prospicio_cli.cli.commands.stack import stack
from prospicio_cli.cli.commands.use_fit import predict, spread, weights
from prospicio_cli.cli.commands.validate import validate
from prospicio_cli.cli.options.groups import with_groups
from prospicio_cli.cli.process import tune_process
from prospicio_cli.cli.signals import run_until_stopped
from prospicio_cli.errors import ProspicioError
from prospicio_cli.report.shared.text import message
from prospicio_cli.settings.naming import options_as_flags
from prospicio_cli.settings.run import Run
from prospicio_cli.version import __version__

# Each imports its workflow late, so that `--help` loads no NumPy or Arrow.
COMMANDS: tuple[Callable[..., None], ...] = (
    folds,
    oof,
    loo,
    stack,
    hstack,
    validate,
    score,
    weights,
    predict,
    combine,
    spread,
    report,
    setup,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"prospicio {__version__}")
        raise typer.Exit


def _program(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Combine the predictions of several models, with optimal weights and an honest score."""


def _on_granted_cpus(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def limited(*, run: Run, **others: Any) -> None:
        from prospicio_cli.files.tables.memory import limit_arrow_threads
        from prospicio_cli.stats.parallel import using_cpus

        with using_cpus(run.jobs) as cpus:
            limit_arrow_threads(cpus)
            command(run=run, **others)

    return limited


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Each option costs start-up time, so a named command is the only one built."""
    app = typer.Typer(
        callback=_program,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={
            "help_option_names": ["-h", "--help"],
            "max_content_width": 100,
        },
    )
    named = [command for command in COMMANDS if command.__name__ in arguments[:1]]
    helps = ["-h", "--help", HELP_ALL]
    for command in named or COMMANDS:
        app.command(cls=Command, context_settings={"help_option_names": helps})(
            with_groups(_on_granted_cpus(command))
        )
    return app


def run(arguments: Sequence[str]) -> int:
    """Runs one command line, and returns its exit code."""
    try:
        try:
            with options_as_flags():
                build_app(arguments)(list(arguments), prog_name="prospicio")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except ProspicioError as error:
        return _fail(error)
    except (BrokenPipeError, ClosedPipeError):
        return _lose_stdout(128 + signal.SIGPIPE)
    except MemoryError:
        return _fail(ProspicioError("Out of memory.", fix="Ask for more, or use fewer members."))
    except (ImportError, RuntimeError) as error:
        # Under a cap on memory, a library fails to load or a thread to start.
        if not re.search("map segment|allocate memory|start new thread", str(error)):
            raise
        return _fail(ProspicioError("Out of memory while starting.", fix="Ask for more."))
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        return _lose_stdout(_fail(ProspicioError(f"{error.strerror or error}{place}.")))
    return 0


def _fail(error: ProspicioError) -> int:
    print(message(f"Error: {error}"), file=sys.stderr)
    return error.exit_code


def _lose_stdout(code: int) -> int:
    """Python flushes stdout again at exit, which would print a second error."""
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115, PTH123
    return code


def main() -> None:
    tune_process()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run_until_stopped(lambda: run(sys.argv[1:]))
    gc.freeze()  # A last collection, at exit, would be wasted.
    sys.exit(code)
