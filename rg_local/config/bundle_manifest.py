"""What a bundle holds, and how an environment that was installed from one finds it."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.records import Record

FORMAT = 1
MANIFEST = "bundle.json"
VARIABLE = "RG_LOCAL_BUNDLE"
POINTER = "rg-local-bundle"
"""A file in the environment, where install.py leaves the bundle's path."""


class BundledModel(Record):
    """A hub model in a bundle, pinned to one commit."""

    name: str
    revision: str | None
    """The revision that the user asked for, such as a branch."""
    commit: str
    folder: str


class BundledDataset(Record):
    """A dataset in a bundle, with the folder that it is saved in."""

    name: str
    config: str | None
    split: str | None
    commit: str | None
    folder: str


class Manifest(Record):
    """The contents of bundle.json: the platform that a bundle is for, and all that it holds."""

    format: int = FORMAT
    complete: bool = False
    platform: str
    python: str
    vllm: bool
    requirements: list[str] = []
    """The user's own requirements, beside those of rg-local."""
    versions: dict[str, str] = {}
    models: list[BundledModel] = []
    datasets: list[BundledDataset] = []
    sizes: dict[str, int] = {}
    """The size in bytes of every file that SHA256SUMS lists."""


@dataclass(frozen=True)
class Bundle:
    """A bundle's folder, with its manifest."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read a folder's manifest. Raises if there is none, or a newer rg-local wrote it."""
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        except (OSError, ValidationError) as error:
            raise RgLocalError(
                f"{folder} is not a bundle ({one_line(error, 120)}). If the bundle has moved, set "
                f"{VARIABLE} to its folder, or run its install.py again."
            ) from None
        if manifest.format > FORMAT:
            raise RgLocalError(f"A newer rg-local made {folder}. Run its install.py.")
        return cls(folder, manifest)

    def model(self, name: str, revision: str | None) -> BundledModel | None:
        """Find a model by name and revision or commit. A sole copy needs no revision."""
        named = [model for model in self.manifest.models if model.name == name]
        only = named[0] if len(named) == 1 and revision is None else None
        return next((model for model in named if revision in (model.revision, model.commit)), only)

    def dataset(self, name: str, config: str | None, split: str | None) -> Path | None:
        """Return the folder of a bundled dataset that has this split, or None."""
        for dataset in self.manifest.datasets:
            if (dataset.name, dataset.config) == (name, config) and dataset.split in (split, None):
                return self.folder / dataset.folder
        return None


def active_bundle() -> Bundle | None:
    """Return the bundle that RG_LOCAL_BUNDLE names, or else the one that we were installed from."""
    pointer = Path(sys.prefix, POINTER)
    path = os.environ.get(VARIABLE, os.fsdecode(pointer.read_bytes()) if pointer.is_file() else "")
    return Bundle.open(Path(path).expanduser().absolute()) if path else None


def located(name: str) -> str:
    """Return a hub model's folder in the active bundle, or else the name unchanged."""
    bundle = active_bundle()
    model = bundle and bundle.model(name, None)
    return str(bundle.folder / model.folder) if bundle and model else name


def how_to_fetch(name: str, revision: str | None) -> str:
    """Return the advice on bringing a missing model to a machine with no network."""
    wanted = shlex.quote(f"{name}@{revision}" if revision else name)
    return (
        f"On a machine with a network, run `rg-local bundle --model {wanted} --out BUNDLE`, "
        "and copy that folder here."
    )
