"""Where conda-forge is, for a user whose conda settings name a mirror."""

import os
from pathlib import Path
from typing import Any

import yaml

from prospicio_cli.errors import InputError

CHANNEL = "conda-forge"


def conda_forge() -> str:
    """The mirror's address, or else the channel's name."""
    settings: dict[str, Any] = {}
    for path in filter(os.path.isfile, _settings_files()):
        try:
            settings |= yaml.safe_load(path.read_bytes()) or {}
        except (OSError, ValueError, TypeError, yaml.YAMLError):
            raise InputError(
                f"The conda settings in {path} cannot be read.", fix="Correct that file."
            ) from None
    named = [
        *(settings.get("mirrored_channels") or {}).get(CHANNEL, ()),
        *(
            channel
            for channel in settings.get("channels") or ()
            if channel.rstrip("/").endswith(f"/{CHANNEL}")
        ),
    ]
    server = (
        (settings.get("custom_channels") or {}).get(CHANNEL)
        or os.environ.get("CONDA_CHANNEL_ALIAS")
        or settings.get("channel_alias")
    )
    address = named[0] if named else f"{server.rstrip('/')}/{CHANNEL}" if server else CHANNEL
    return str(os.path.expandvars(address))


def _settings_files() -> list[Path]:
    """A later one overrides an earlier one."""
    variables, home = os.environ, Path(os.path.expanduser("~"))  # noqa: PTH111 (it never raises)
    folders = [
        "/etc/conda",
        variables.get("CONDA_ROOT"),
        variables.get("MAMBA_ROOT_PREFIX"),
        Path(variables.get("XDG_CONFIG_HOME") or home / ".config") / "conda",
        home / ".conda",
        home,
        variables.get("CONDA_PREFIX"),
    ]
    names = (".condarc", "condarc", ".mambarc")
    files = [Path(folder) / name for folder in filter(None, folders) for name in names]
    return files + [Path(variables[name]) for name in ("CONDARC", "MAMBARC") if variables.get(name)]
