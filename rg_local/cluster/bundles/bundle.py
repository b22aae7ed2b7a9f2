"""`bundle`: pins what is needed, shows its size, and fetches what the folder lacks."""

import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rg_local.cluster.bundles import hub, install
from rg_local.cluster.bundles.contents import Contents
from rg_local.cluster.bundles.item import Advance, Item, sha256_of
from rg_local.cluster.bundles.project import SERVING, own_wheel
from rg_local.cluster.bundles.transfer import copy_item, copy_items
from rg_local.cluster.bundles.wheels import Sources, resolve
from rg_local.config.bundle_manifest import MANIFEST, Bundle, Manifest
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import replacing, writing, yaml_text
from rg_local.util.progress import show_bytes, size_text

PYTHONS = ("3.11", "3.12", "3.13")


def start_manifest(
    out: Path, platform: str | None, python: str | None, vllm: bool | None, suggests_vllm: bool
) -> Manifest:
    """Return the manifest of the bundle in `out`, or a new one, with these options applied."""
    if platform and not re.fullmatch(install.PLATFORM, platform):
        raise RgLocalError(
            f"Write the platform like x86_64-manylinux_2_34, not {platform!r}. On the cluster, "
            "`uname -m` gives the first part, and `ldd --version` the numbers."
        )
    python = python and ".".join(python.split(".")[:2])
    if python not in (None, *PYTHONS):
        raise RgLocalError(f"The cluster's Python must be one of {', '.join(PYTHONS)}.")
    earlier = Bundle.open(out).manifest if (out / MANIFEST).exists() else None
    if not earlier and out.exists() and any(not p.name.startswith(".") for p in out.iterdir()):
        raise RgLocalError(f"{out} holds other files and is not a bundle. Choose a new --out.")
    vllm = (suggests_vllm or bool(earlier and earlier.vllm)) if vllm is None else vllm
    # The oldest that work: llguidance, which vLLM needs, has no wheel for an older C library.
    oldest = "x86_64-manylinux_2_31" if vllm else "x86_64-manylinux_2_28"
    here = f"{sys.version_info.major}.{sys.version_info.minor}"
    manifest = earlier or Manifest(platform=oldest, python=here, vllm=vllm)
    return manifest.model_copy(
        update={
            "platform": platform or manifest.platform,
            "python": python or manifest.python,
            "vllm": vllm,
            "complete": False,
        }
    )


@dataclass(frozen=True)
class BundlePlan:
    """A planned bundle. Printing it shows the sizes, and `fetch` fills its folder."""

    out: Path
    manifest: Manifest
    items: list[Item]
    replaced: list[str]
    """Folders that are to hold nothing but these items."""

    def _is_there(self, item: Item) -> bool:
        path = self.out / item.path
        return path.is_dir() or (path.is_file() and item.size in (None, path.stat().st_size))

    @property
    def to_fetch(self) -> int:
        """The number of bytes that the folder still lacks."""
        return sum(item.size or 0 for item in self.items if not self._is_there(item))

    def __str__(self) -> str:
        groups = defaultdict(list)
        for item in self.items:
            groups[item.group].append(item.size)
        groups["In all"] = [item.size for item in self.items]
        lines = [f"For {self.manifest.platform} and Python {self.manifest.python}:"]
        for group, sizes in groups.items():
            known = size_text(sum(filter(None, sizes)))
            unknown = f", and {sizes.count(None)} of unknown size" if None in sizes else ""
            lines.append(f"{known:>10}  {one_line(group)}{unknown}")
        return "\n".join([*lines, f"{size_text(self.to_fetch):>10}  Still to fetch"])

    def fetch(self) -> None:
        """Fetch the missing items, write the checksums, and mark the bundle as complete."""
        with writing(self.out / MANIFEST):
            free = shutil.disk_usage(self.out).free
        if free < self.to_fetch:
            raise RgLocalError(
                f"{self.out} has room for {size_text(free)}, and {size_text(self.to_fetch)} are "
                "still to fetch. Free some space, or choose another --out."
            )
        # First, so that a second try keeps every pin, and nobody installs half a bundle.
        _save(self.out / MANIFEST, self.manifest.model_dump_json(indent=2))
        self._remove_stale()
        checked = {}
        with show_bytes("Fetching", sum(item.size or 0 for item in self.items)) as bar:
            for item in self.items:
                end = bar.n + (item.size or 0)
                checked[item.path] = self._fetch_item(item, bar.update)
                bar.update(max(0, end - bar.n))
        files = {path.relative_to(self.out).as_posix(): path for path in self._files()}
        sums = (f"{checked.get(name) or sha256_of(path)}  {name}\n" for name, path in files.items())
        _save(self.out / install.CHECKSUMS, "".join(sums))
        sizes = {name: path.stat().st_size for name, path in files.items()}
        done = self.manifest.model_copy(update={"complete": True, "sizes": sizes})
        _save(self.out / MANIFEST, done.model_dump_json(indent=2))

    def _fetch_item(self, item: Item, advance: Advance) -> str | None:
        """Fetch an item unless it is there and intact.

        Returns its checksum, if that was checked.
        """
        path = self.out / item.path

        def is_intact() -> bool:
            return self._is_there(item) and (not item.sha256 or item.sha256 == sha256_of(path))

        if not is_intact():
            with writing(path):
                path.unlink(missing_ok=True)
                item.fetch(path, advance)
            if not is_intact():
                path.unlink(missing_ok=True)
                raise RgLocalError(
                    f"{path.name} arrived damaged: its size or checksum is not the one that its "
                    "source states. Run the same command again."
                )
        return item.sha256

    def _remove_stale(self) -> None:
        wanted = {self.out / item.path for item in self.items}
        for folder in self.replaced:
            for path in (self.out / folder).rglob("[!.]*"):
                if path.is_file() and path not in wanted:
                    path.unlink()

    def _files(self) -> Iterator[Path]:
        """List the bundle's files, with those of earlier configs but none that a user put there."""
        ours = {*self.manifest.sizes, *(item.path for item in self.items)}
        paths = {self.out / name for name in ours}
        paths |= {file for path in paths if path.is_dir() for file in path.rglob("*")}
        return (path for path in sorted(paths) if path.is_file())


def plan(
    out: Path, manifest: Manifest, contents: Contents, sources: Sources, scratch: Path
) -> BundlePlan:
    """Pin and list all that the bundle is to hold, writing only in `scratch`.

    A model or dataset that the bundle already has keeps its commit.
    """
    for source in contents.files:
        if out.resolve().is_relative_to(source.resolve()):
            raise RgLocalError(f"The bundle would hold itself. Choose an --out outside {source}.")
        if source.resolve().is_relative_to(out.resolve()):
            raise RgLocalError(f"{source} is in the bundle itself. Give the original in its place.")
    pinned_models = [(model.name, model.revision) for model in manifest.models]
    new_models = [hub.pin_model(*model) for model in contents.models if model not in pinned_models]
    models = manifest.models + new_models
    pinned_datasets = [
        (dataset.name, dataset.config, dataset.split) for dataset in manifest.datasets
    ]
    new_datasets = [
        hub.pin_dataset(*dataset) for dataset in contents.datasets if dataset not in pinned_datasets
    ]
    datasets = manifest.datasets + new_datasets

    # First, so that even an unfinished bundle has the script that says so.
    items = _scripts(contents, scratch)
    items += (item for model in models for item in hub.model_items(model))
    items += map(hub.dataset_item, datasets)
    for source, path in contents.files.items():
        items += copy_items("Your own files", path, source)
    wheels, versions = resolve(own_wheel(scratch), manifest, sources, scratch)
    items += wheels
    pins = {"models": models, "datasets": datasets, "versions": versions}
    replaced = ["wheels", *contents.files.values()]
    return BundlePlan(out, manifest.model_copy(update=pins), items, replaced)


def _scripts(contents: Contents, scratch: Path) -> list[Item]:
    group = "Scripts and configs"
    items = [copy_item(group, "install.py", Path(install.__file__))]
    if contents.config is not None:
        config = scratch / "config.yaml"
        config.write_text(yaml_text(contents.config), "utf-8")
        items.append(copy_item(group, f"{contents.name}.yaml", config))
    return items + copy_items(group, "serving", SERVING)


def _save(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
