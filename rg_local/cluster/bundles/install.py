"""Installs rg-local from the bundle that this file is in. It needs no network and no pip.

    python3 install.py [--venv FOLDER] [--check]

It keeps to what Python 3.6 has, so that a cluster's old default Python gets a clear message.
"""

import argparse
import hashlib
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHECKSUMS = "SHA256SUMS"
PLATFORM = r"(x86_64|aarch64)-manylinux_2_(\d+)"


def mismatch(python: str, wanted: str) -> "str | None":
    """Say why wheels for that Python and platform do not suit this interpreter, or return None."""
    here = f"{sys.version_info[0]}.{sys.version_info[1]}"
    if (here, platform.python_implementation()) != (python, "CPython"):
        return (
            f"The bundle is for Python {python}, and this is {here}. Run install.py with "
            f"python{python} (see `module avail python`), or add --python to `rg-local bundle`."
        )
    machine, _, oldest = wanted.partition("-manylinux_2_")
    libc, version = platform.libc_ver()
    if sys.platform != "linux" or libc != "glibc":
        return "The bundle is for Linux with glibc. Install it on the cluster."
    minor = int(re.split(r"\D", version)[1])
    if platform.machine() != machine or minor < int(oldest):
        return (
            f"The bundle is for {wanted}, which this machine cannot run. Run `rg-local bundle` "
            f"again with --platform {platform.machine()}-manylinux_2_{minor}."
        )
    return None


def damaged_files(bundle: Path) -> "list[str]":
    """List the bundle's files that are missing or whose checksum is wrong."""

    def is_damaged(line: str) -> bool:
        expected, _, name = line.partition("  ")
        found = hashlib.sha256()
        try:
            with (bundle / name).open("rb") as file:
                for chunk in iter(lambda: file.read(2**22), b""):
                    found.update(chunk)
        except OSError:
            return True
        return found.hexdigest() != expected

    lines = (bundle / CHECKSUMS).read_text(encoding="utf-8").splitlines()
    with ThreadPoolExecutor(8) as threads:
        damaged = dict(zip(lines, threads.map(is_damaged, lines)))  # noqa: B905
    return [line.partition("  ")[2] for line in lines if damaged[line]]


def describe_damage(names: "list[str]") -> str:
    """Return the message about damaged files, with the fix."""
    return (
        f"Files that are missing or damaged: {len(names)}, such as {', '.join(names[:3])}. "
        "Copy the bundle again, as with `rsync -a --checksum`."
    )


def install(bundle: Path, venv: Path, wheels: "list[Path]") -> None:
    """Create a virtual environment from the wheels, with the uv that is among them."""
    if venv.exists() and not (venv / "pyvenv.cfg").exists() and any(venv.glob("[!.]*")):
        sys.exit(f"error: {venv} holds other files. Choose another --venv.")
    # Beside the environment: /tmp may be small, or forbid running programs.
    scratch = venv / ".installing"
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        uv = scratch / "uv"
        with zipfile.ZipFile(next(path for path in wheels if path.name.startswith("uv-"))) as wheel:
            uv.write_bytes(
                wheel.read(next(n for n in wheel.namelist() if n.endswith("scripts/uv")))
            )
        uv.chmod(0o755)
        listed = scratch / "wheels.txt"
        listed.write_text("\n".join(path.as_uri() for path in wheels))
        common = ["--offline", "--no-config", "--quiet", "--cache-dir", str(scratch / "cache")]
        for command in (
            ["venv", "--allow-existing", "--no-project", "--python", sys.executable, str(venv)],
            ["pip", "sync", "--no-index", "--python", str(venv / "bin/python"), str(listed)],
        ):
            subprocess.run([str(uv), *command, *common], check=True)
    finally:
        shutil.rmtree(str(scratch), ignore_errors=True)
    (venv / "rg-local-bundle").write_bytes(os.fsencode(str(bundle)))
    subprocess.run([str(venv / "bin/rg-local"), "--help"], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    """Check the bundle, and install it unless --check is given."""
    bundle = Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--venv", default=str(bundle / "venv"), help="Default: venv, in the bundle."
    )
    parser.add_argument("--check", action="store_true", help="Check, and install nothing.")
    arguments = parser.parse_args()

    manifest = json.loads((bundle / "bundle.json").read_text(encoding="utf-8"))
    if not manifest["complete"]:
        sys.exit("error: The bundle is unfinished. Run `rg-local bundle` again, and copy it anew.")
    problem = mismatch(manifest["python"], manifest["platform"])
    if problem:
        sys.exit("error: " + problem)
    print(f"Checking {sum(manifest['sizes'].values()) / 1e9:.1f} GB.", file=sys.stderr)
    damaged = damaged_files(bundle)
    if damaged:
        sys.exit("error: " + describe_damage(damaged))
    if arguments.check:
        print("The bundle is whole, and suits this machine.")
        return
    venv = Path(arguments.venv).expanduser().absolute()
    install(
        bundle, venv, [bundle / name for name in manifest["sizes"] if name.startswith("wheels/")]
    )
    # A zip file or a memory stick drops the permission to run them.
    for script in bundle.glob("serving/serve*"):
        if not os.access(str(script), os.X_OK):
            script.chmod(0o755)
    print("Installed. To use it: source " + shlex.quote(str(venv / "bin/activate")))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError:
        sys.exit(
            "error: The installation failed, for the reason above. Mend it and run this again."
        )
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}. Check that the whole bundle was copied, and the free space.")
    except KeyboardInterrupt:
        sys.exit(130)
