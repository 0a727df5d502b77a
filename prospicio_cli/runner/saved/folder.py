"""The folder of saved members: `members.json`, and beside it the fits and the user's code."""

import base64
import json
import os
import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from prospicio_cli.errors import InputError, ProspicioError, listed
from prospicio_cli.files.raw_data.new_data import DataColumns
from prospicio_cli.files.raw_data.reader import DataFile
from prospicio_cli.files.raw_data.table import FeatureTable, Outcome
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.atomic import check_output, whole_output
from prospicio_cli.journal import Journal
from prospicio_cli.runner.members.code_files import SAVED_FOLDER, is_installed
from prospicio_cli.runner.members.member import Estimator, Member, file_digest
from prospicio_cli.runner.saved.versions import check_versions
from prospicio_cli.runner.tasks.tasks import joint_hashes
from prospicio_cli.runner.tasks.work_folder import slug
from prospicio_cli.runner.worker.pickles import read_versions
from prospicio_cli.settings.checks import refuse_if
from prospicio_cli.stats.base.sketch import Hashes, lowest_hashes
from prospicio_cli.version import __version__

_MANIFEST = "members.json"
_FORMAT = 1
_SAVE_AGAIN = "Save the members again, with `prospicio oof --save-members`."


@dataclass(frozen=True, kw_only=True)
class SavedMember:
    file: str
    sha256: str
    features: tuple[str, ...]
    versions: dict[str, str]  # Of Python, and of the libraries that the fit is made of.
    module_folder: str  # Where its module is imported from.


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Its paths are relative to `contents`."""

    members_format: int
    prospicio: str
    contents: str
    members: dict[str, SavedMember]
    commands: tuple[str, ...]  # Members that left nothing to save.
    working_folder: str
    outcome: Outcome
    ids: tuple[str, ...]
    group: str | None
    notes: dict[str, str]  # As `oof` records them in its tables.
    feature_types: str  # An Arrow schema, in base64.
    training_rows: tuple[str, float]  # A sketch of their hashes.


@dataclass(frozen=True)
class SavedMembers:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "SavedMembers":
        """This runs no code."""
        try:
            fields = json.loads((path / _MANIFEST).read_bytes())
            if fields["members_format"] > _FORMAT:
                raise InputError(f"A later prospicio saved {path}.", fix="Upgrade prospicio.")
            return cls(path, TypeAdapter(Manifest).validate_python(fields))
        except OSError as error:
            raise InputError(
                f"{path} holds no saved members ({_MANIFEST}: {error.strerror}).",
                fix="Name the folder that `prospicio oof --save-members` wrote.",
            ) from None
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{path / _MANIFEST} is damaged, or is not ours.", fix=_SAVE_AGAIN
            ) from None

    @property
    def contents(self) -> Path:
        return (self.path / self.manifest.contents).absolute()

    @property
    def columns(self) -> DataColumns:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.manifest.feature_types)))
        return DataColumns(
            types={field.name: field.type for field in schema}, ids=self.manifest.ids
        )

    def paths(self) -> list[Path]:
        return [self.path / _MANIFEST, self.contents]

    def require_runnable(self, names: Sequence[str], journal: Journal) -> None:
        members = self.manifest.members
        if commands := [name for name in names if name in self.manifest.commands]:
            raise InputError(
                f"The fit gives weight to {listed(commands)}, which is a command, and so has no "
                "fitted model to save.",
                fix="Predict these rows with `prospicio oof --test`, or `--drop` it from the fit.",
            )
        if absent := [name for name in names if name not in members]:
            raise InputError(
                f"The fit needs {listed(absent)}, and {self.path} holds {listed(members)}.",
                fix=_SAVE_AGAIN,
            )
        for name in names:
            if file_digest(self.contents / members[name].file) != members[name].sha256:
                raise InputError(
                    f"{self.path}: the file of {name!r} is missing or damaged.", fix=_SAVE_AGAIN
                )
        check_versions({name: members[name].versions for name in names}, journal)


def check_members_output(path: Path, members: Sequence[Member]) -> None:
    """Refuses, before any work, a folder that cannot or must not be written."""
    if not any(isinstance(member.model, Estimator) for member in members):
        raise InputError(
            "--save-members keeps estimators, and every member is a command.",
            fix="Predict new rows with --test.",
        )
    refuse_if(path.exists() and not path.is_dir(), f"--save-members {path} is not a folder.")
    check_output(path / _MANIFEST if path.exists() else path, [])
    if (path / _MANIFEST).exists():
        try:
            SavedMembers.open(path)
        except InputError as error:
            error.fix = "Remove that file, or choose another folder."
            raise


def save_members(
    path: Path,
    members: Sequence[Member],
    fits: Mapping[str, Path],
    file: DataFile,
    notes: dict[str, str],
) -> None:
    """The manifest is replaced last, so the folder always holds one whole set.

    fits: the file of each estimator, in the work folder.
    """
    earlier = SavedMembers.open(path).contents if (path / _MANIFEST).exists() else None
    contents = path / f"fitted-{secrets.token_hex(8)}"
    try:
        contents.mkdir(parents=True)
        manifest = _filled(contents, members, fits, file, notes)
        with whole_output(path / _MANIFEST) as out:
            out.write(json.dumps(asdict(manifest), indent=1).encode())
    except BaseException as error:
        shutil.rmtree(contents, ignore_errors=True)
        if isinstance(error, OSError):
            raise ProspicioError(
                f"Writing {path} failed: {error.strerror}.", fix="Free some space there."
            ) from error
        raise
    if earlier and SAVED_FOLDER.fullmatch(earlier.name) and earlier.parent.samefile(path):
        shutil.rmtree(earlier, ignore_errors=True)


def feature_hashes(table: FeatureTable) -> Hashes:
    """The same for a row whether its numbers were read as whole ones or not."""
    columns = [
        arrow.from_numpy(arrow.as_numbers(c)) if c.type in (pa.int64(), pa.bool_()) else c
        for c in table.features.values()
    ]
    return joint_hashes(columns) if columns else np.zeros(len(table), np.uint64)


def _filled(
    contents: Path,
    members: Sequence[Member],
    fits: Mapping[str, Path],
    file: DataFile,
    notes: dict[str, str],
) -> Manifest:
    estimators = [member for member in members if member.name in fits]
    root = Path(
        os.path.commonpath(
            [members[0].folder.resolve(), *(m.module_folder.resolve() for m in estimators)]
        )
    )

    def copied(path: Path) -> str:
        return str("code" / path.resolve().relative_to(root))

    (contents / copied(members[0].folder)).mkdir(parents=True)
    saved = {}
    for number, member in enumerate(estimators, 1):
        for source, digest in member.files.items():
            # A link is copied as the file that it points to, under the link's name.
            if not is_installed(source) and source.parent.resolve().is_relative_to(root):
                copy = contents / copied(source.parent) / source.name
                copy.parent.mkdir(parents=True, exist_ok=True)
                if file_digest(shutil.copyfile(source, copy)) != digest:
                    raise ProspicioError(
                        f"{source} changed during the run, so no member was saved.",
                        fix="Run the command again.",
                    )
        fit = shutil.copyfile(fits[member.name], contents / f"{number}-{slug(member.name)}.model")
        saved[member.name] = SavedMember(
            file=fit.name,
            sha256=file_digest(fit),
            features=member.features or (),
            versions=read_versions(fit),
            module_folder=copied(member.module_folder),
        )
    columns = DataColumns.of(file)
    return Manifest(
        members_format=_FORMAT,
        prospicio=__version__,
        contents=contents.name,
        members=saved,
        commands=tuple(member.name for member in members if member.name not in fits),
        working_folder=copied(members[0].folder),
        outcome=file.data.outcome,
        ids=columns.ids,
        group=file.rows.roles.one("group"),
        notes=notes,
        feature_types=base64.b64encode(pa.schema(columns.types).serialize()).decode(),
        training_rows=lowest_hashes(feature_hashes(file.data.table)),
    )
