"""Installs conda-forge's CmdStan, with its compiler, into the cache."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from prospicio_cli.cmdstan.cache import build_once
from prospicio_cli.cmdstan.mirrors import conda_forge
from prospicio_cli.cmdstan.toolchain import OLDEST, Toolchain, own_prefix, own_toolchain
from prospicio_cli.errors import ProspicioError
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option

_FIRST_UNTESTED = "2.40"
_ELSEWHERE = (
    "Run `prospicio setup` once where there is a network, with the same PROSPICIO_CACHE, or set "
    "CMDSTAN to a built CmdStan."
)


def install_toolchain(journal: Journal, *, offline: bool) -> Toolchain:
    prefix, oldest = own_prefix(), ".".join(map(str, OLDEST))
    if offline or os.environ.get("PROSPICIO_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        raise ProspicioError(
            f"No CmdStan {oldest} or later with a compiler is in $CMDSTAN, the conda environment, "
            f"~/.cmdstan or {prefix.parent}, and "
            f"{option('offline') if offline else 'PROSPICIO_OFFLINE'} "
            "forbids downloading one.",
            fix=_ELSEWHERE,
        )
    if any(character.isspace() for character in str(prefix)):
        raise ProspicioError(
            f"CmdStan cannot be built in {prefix.parent}, because make cannot take spaces.",
            fix="Set PROSPICIO_CACHE to a path without them.",
        )

    def build(draft: Path) -> None:
        import asyncio

        wanted, channel = f"cmdstan>={oldest},<{_FIRST_UNTESTED}", conda_forge()
        try:
            asyncio.run(_download(wanted, channel, draft, prefix, journal))
        except Exception as error:  # rattler's errors share no narrower class.
            raise ProspicioError(
                f"Installing CmdStan from conda-forge into {prefix} failed: "
                f"{' '.join(str(error).split())[:300]}",
                fix=f"Check the network and the free space (1.5 GB). {_ELSEWHERE}",
            ) from error

    build_once(prefix, build, "CmdStan", journal)
    if (toolchain := own_toolchain()) is None:
        raise ProspicioError(f"{prefix} holds no usable CmdStan.", fix="Remove it, and run again.")
    return toolchain


async def _download(wanted: str, channel: str, draft: Path, prefix: Path, journal: Journal) -> None:
    import rattler

    host = urlsplit(channel).hostname  # The rest of the address may hold a password.
    mirror = f", at {host}" if host else ""
    journal.note(f"No usable CmdStan was found. Looking for one on conda-forge{mirror}.")
    # Downloads go beside the draft and vanish with it: the home folder may be read-only or small.
    records = await rattler.solve(
        sources=[channel],
        specs=[wanted],
        gateway=rattler.Gateway(cache_dir=draft.parent / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    sizes = {record.name.normalized: record.size or 1 for record in records}
    total = sum(sizes.values())
    version = next(record.version for record in records if record.name.normalized == "cmdstan")
    journal.note(
        f"Downloading CmdStan {version} and a C++ compiler from conda-forge ({total / 1e6:.0f} MB, "
        f"about 1 GB unpacked) into {prefix}. This happens once."
    )
    with journal.progress("Installing CmdStan") as advance:

        class Reporter(rattler.InstallerReporter):
            def on_populate_cache_start(self, operation: int, package_name: str) -> int:
                return sizes.get(package_name, 0)  # It comes back as `cache_entry`.

            def on_populate_cache_complete(self, cache_entry: int) -> None:
                advance(cache_entry / total)

        await rattler.install(
            records,
            target_prefix=draft,
            alternative_target_prefix=prefix,  # The path that is written into the files.
            cache_dir=draft.parent / "packages",
            show_progress=False,
            reporter=Reporter(),  # type: ignore[abstract]
        )
