"""Creates the checkout's virtual environment on first use. Needs the standard library only."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / ".venv" / "bin"


def install() -> None:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit("rg-local needs Python 3.11, 3.12 or 3.13 (outlines supports nothing newer).")
    constraints = ROOT / "constraints.txt"
    # A cluster's login node shares this folder and has no GPU. It must not undo a GPU node's work.
    has_vllm = any(BIN.parent.glob("lib/*/site-packages/vllm/__init__.py"))
    if sys.platform == "linux" and (shutil.which("nvidia-smi") or has_vllm):
        # vLLM pins its own torch, so the constraints cannot apply.
        arguments = ["-e", f"{ROOT}[dev,vllm]"]
    else:
        arguments = ["-e", f"{ROOT}[dev]", "-c", str(constraints)]

    wanted = hashlib.sha256(
        repr(arguments).encode() + (ROOT / "pyproject.toml").read_bytes() + constraints.read_bytes()
    ).hexdigest()
    stamp = BIN.parent / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return

    print(f"Installing into {BIN.parent}. This takes a few minutes, once.", file=sys.stderr)
    try:
        if not (BIN / "pip").exists():
            venv.create(BIN.parent, with_pip=True, symlinks=True)
        subprocess.run([BIN / "pip", "install", "-q", *arguments], stdout=sys.stderr, check=True)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed. Fix the error above and run the command again.")
    stamp.write_text(wanted)


def run(module: str) -> None:
    """Replace this process with `python -m module`, passing the arguments on."""
    install()
    python = str(BIN / "python")
    # As activating would. vLLM looks for the environment's ninja on the PATH.
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    os.execv(python, [python, "-m", module, *sys.argv[1:]])
