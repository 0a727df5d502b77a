"""The installer, against a mirror of conda-forge in a folder."""

import json

import pytest
import rattler

from prospicio_cli.cmdstan.install import install_toolchain
from prospicio_cli.errors import ProspicioError
from prospicio_cli.journal import Journal


class Notes(Journal):
    said = ""

    def note(self, text):
        self.said += text


@pytest.mark.parametrize(
    "setting",
    [
        "channel_alias: {}",
        "custom_channels:\n  conda-forge: {}/",
        "channels: [defaults, '{}/conda-forge']",
        "mirrored_channels:\n  conda-forge: ['{}/conda-forge']",
    ],
)
def test_the_newest_tested_version_is_sought_on_the_mirror(tmp_path, monkeypatch, setting):
    versions = ("2.38.0", "2.39.1", "2.40.0", "3.0.0")
    record = {"name": "cmdstan", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    packages = {f"cmdstan-{v}-0.tar.bz2": record | {"version": v} for v in versions}
    for platform, own in {"noarch": packages, str(rattler.Platform.current()): {}}.items():
        (folder := tmp_path / "mirror" / "conda-forge" / platform).mkdir(parents=True)
        (folder / "repodata.json").write_text(json.dumps({"packages": own}))
    (tmp_path / ".condarc").write_text(setting.format((tmp_path / "mirror").as_uri()))
    monkeypatch.setenv("CONDARC", str(tmp_path / ".condarc"))
    monkeypatch.setenv("PROSPICIO_CACHE", str(tmp_path / "cache"))
    for name in ("PROSPICIO_OFFLINE", "CONDA_CHANNEL_ALIAS"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(
        ProspicioError, match="Installing CmdStan"
    ):  # It has an index, and no files.
        install_toolchain(journal := Notes(), offline=False)
    assert "Downloading CmdStan 2.39.1 " in journal.said
