"""Compares the libraries that members were fitted with to those that are installed."""

import platform
from collections.abc import Mapping
from importlib import metadata

from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Journal

# These promise to read their older pickles within a major version. Model libraries promise nothing.
_STABLE = ("numpy", "pandas", "scipy")


def check_versions(by_member: Mapping[str, Mapping[str, str]], journal: Journal) -> None:
    saved = {pair for versions in by_member.values() for pair in versions.items()}
    for library, then in sorted(saved):
        if (now := _installed(library)) == then:
            continue
        names = [name for name, versions in by_member.items() if versions.get(library) == then]
        change = f"{listed(names)}: saved with {library} {then}, and {now or 'none'} is installed"
        places = 1 if library in _STABLE else 2
        if now is None or now.split(".")[:places] != then.split(".")[:places]:
            raise InputError(
                f"{change}, so the predictions could be wrong.",
                fix=f"Install {library} {then}, or fit and save the members again with `prospicio "
                "oof --save-members`.",
            )
        journal.warn(f"{change}. Predictions may differ slightly.")


def _installed(library: str) -> str | None:
    try:
        return platform.python_version() if library == "python" else metadata.version(library)
    except metadata.PackageNotFoundError:
        return None
