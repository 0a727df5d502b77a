"""`prospicio setup`."""

from prospicio_cli.cmdstan.cache import cache_folder
from prospicio_cli.cmdstan.programs import PROGRAMS
from prospicio_cli.cmdstan.sampler import Sampler
from prospicio_cli.report.shared.text import printable
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings.checks import refuse_if
from prospicio_cli.settings.run import Run


def run_setup(run: Run, *, offline: bool) -> None:
    refuse_if(run.out is not None, "-o has no effect: setup writes only to the cache.")
    with Sampler(run.journal, jobs=1, offline=offline) as sampler:
        programs = {name: sampler.program(name) for name in PROGRAMS}
    toolchain = programs[PROGRAMS[0]].toolchain
    paths = {name: str(program.executable) for name, program in programs.items()}
    if run.json:
        found = {"cmdstan": str(toolchain.cmdstan), "version": toolchain.version}
        summary = {"found_in": toolchain.origin, "cache": str(cache_folder()), "programs": paths}
        print_json(found | summary | {"warnings": run.journal.warnings})
        return
    print(printable(f"CmdStan {toolchain.version}, from {toolchain.origin}: {toolchain.cmdstan}"))
    for name, path in paths.items():
        print(printable(f"Compiled {name}: {path}"))
