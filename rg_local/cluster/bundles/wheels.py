"""The wheels for another machine's platform and Python, as uv resolves them.

Not `pip download`, which reads dependency markers as this machine: on a Mac it would leave out
all of CUDA.
"""

import functools
import importlib.metadata
import os
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

from rg_local.cluster.bundles.item import Item
from rg_local.cluster.bundles.transfer import copy_item, download, remote_size
from rg_local.config.bundle_manifest import Manifest
from rg_local.util.concurrency import in_threads
from rg_local.util.errors import RgLocalError, printable


@dataclass(frozen=True)
class Sources:
    """The user's --find-links places and constraint files, for resolving wheels."""

    find_links: Sequence[str] = ()
    constraints: Sequence[Path] = ()


def run_uv(*arguments: object, failure: str) -> None:
    """Run uv. If it fails, raise an error with its output followed by `failure`."""
    try:
        from uv import find_uv_bin
    except ImportError:
        raise RgLocalError(
            "A bundle is made with uv. Install it with `pip install '.[bundle]'` in the rg-local "
            "checkout."
        ) from None
    command = [find_uv_bin(), *map(str, arguments), "--quiet", "--no-python-downloads"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RgLocalError(f"{printable(done.stderr.strip())}\n{failure}")


def resolve(
    project: Path, manifest: Manifest, sources: Sources, scratch: Path
) -> tuple[list[Item], dict[str, str]]:
    """Resolve the wheels for the bundle's platform, and return them with their versions.

    The bundle's earlier versions are preferred where they fit, or else those on this machine.
    """
    extras = "slurm,vllm" if manifest.vllm else "slurm"
    # uv goes along because install.py needs it: a cluster's Python often has no pip.
    wanted = [f"rg-local[{extras}] @ {project.as_uri()}", "uv", *manifest.requirements]
    asked, pins, lock = scratch / "asked.in", scratch / "pins.txt", scratch / "pylock.toml"
    asked.write_text("\n".join(wanted), "utf-8")
    preferred = manifest.versions or {
        name: version.partition("+")[0]
        for installed in importlib.metadata.distributions()
        if (name := installed.name) and (version := installed.version)
    }
    # uv keeps the versions that its output already has, wherever it can.
    pins.write_text("".join(f"{n}=={v}\n" for n, v in preferred.items()))
    common = [
        "--python-platform",
        manifest.platform,
        "--python-version",
        manifest.python,
        "--only-binary",
        ":all:",
        "--no-emit-package",
        "rg-local",
        *(f"--find-links={place}" for place in sources.find_links),
    ]
    failure = (
        f"No set of wheels was found for {manifest.platform} and Python {manifest.python}. Check "
        "the network, --platform and --python. For a package that has no wheel there, build one "
        "and give its folder with --find-links, or use the container."
    )
    limits = [f"--constraints={path}" for path in sources.constraints]
    run_uv("pip", "compile", asked, "-o", pins, *limits, *common, failure=failure)
    run_uv("pip", "compile", pins, "-o", lock, "--no-deps", *common, failure=failure)
    packages = tomllib.loads(lock.read_text("utf-8"))["packages"]
    items = in_threads(functools.partial(_item, base=scratch), packages)
    versions = {package["name"]: package["version"] for package in packages if "version" in package}
    return [copy_item("Wheels", f"wheels/{project.name}", project), *items], versions


def _item(package: Mapping[str, Any], base: Path) -> Item:
    wheels = package.get("wheels") or [package.get("archive", {})]
    # All of them suit the platform, and a compiled one is faster than its pure twin.
    wheel = min(wheels, key=lambda candidate: _place(candidate).endswith("-any.whl"))
    place = _place(wheel)
    if not place.endswith(".whl"):
        raise RgLocalError(f"{package['name']} is not a wheel. Build one, and use --find-links.")
    path = f"wheels/{PurePosixPath(place.replace(os.sep, '/')).name}"
    if not wheel.get("url", "").startswith(("http://", "https://")):
        local = url2pathname(urlparse(wheel["url"]).path) if "url" in wheel else wheel["path"]
        return copy_item("Wheels", path, base / local)
    size = wheel.get("size") or remote_size(wheel["url"])
    fetch = functools.partial(download, wheel["url"])
    return Item("Wheels", path, size, fetch, wheel.get("hashes", {}).get("sha256"))


def _place(wheel: Mapping[str, Any]) -> str:
    return unquote(urlparse(wheel["url"]).path) if "url" in wheel else str(wheel.get("path", ""))
