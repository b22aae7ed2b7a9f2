"""rg-local's own parts of a bundle: a wheel of the code that is running, and its serving files."""

import base64
import hashlib
import importlib.metadata
import sys
import zipfile
from pathlib import Path

from rg_local.cluster.bundles.wheels import run_uv

PACKAGE = Path(__file__).parents[2]
_CHECKOUT = PACKAGE.parent if (PACKAGE.parent / "pyproject.toml").is_file() else None
SERVING = (_CHECKOUT or PACKAGE) / "serving"

_OF_THE_INSTALLER = {
    "INSTALLER",
    "RECORD",
    "REQUESTED",
    "direct_url.json",
    "uv_cache.json",
    "uv_build.json",
}


def own_wheel(folder: Path) -> Path:
    """Build rg-local's wheel in `folder`, from the checkout or else from the installed files."""
    if _CHECKOUT is None:
        return _repack(importlib.metadata.distribution("rg-local"), folder)
    arguments = ["--wheel", "--python", sys.executable, "--out-dir", folder, _CHECKOUT]
    run_uv("build", *arguments, failure="The wheel of rg-local could not be built.")
    return next(folder.glob("rg_local-*.whl"))


def _repack(installed: importlib.metadata.Distribution, folder: Path) -> Path:
    """Make a wheel of the installed files. No index has rg-local, and its checkout may be gone."""
    stem = f"rg_local-{installed.version}"
    path, record = folder / f"{stem}-py3-none-any.whl", []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for file in installed.files or ():
            ours = file.parts[0] in ("rg_local", f"{stem}.dist-info")
            if ours and file.suffix != ".pyc" and file.name not in _OF_THE_INSTALLER:
                content = file.read_binary()
                sha256 = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
                record.append(f"{file},sha256={sha256.decode()},{len(content)}\n")
                wheel.write(str(file.locate()), str(file))
        name = f"{stem}.dist-info/RECORD"
        wheel.writestr(zipfile.ZipInfo(name), "".join([*record, f"{name},,\n"]))
    return path
