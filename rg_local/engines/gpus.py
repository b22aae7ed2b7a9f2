"""Finds the GPUs, and what would keep torch or vLLM from using them.

`auto`, the vLLM engine and `doctor` share these checks. They open no CUDA context, which would
take memory on each card, and on a card in exclusive mode would lock vLLM out.
"""

import ctypes
import logging
import os
import re
import shutil
import sysconfig
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

GIB = 2**30

Version = tuple[int, int]

OLDEST_CAPABILITY: Version = (7, 5)
"""vLLM's wheels have no kernels below this."""

UNIFIED_SHARE = 0.5
"""The share of unified memory that a model takes. Users report hosts that froze at 0.7."""

_NO_DEVICE, _STUB_LIBRARY = 100, 34
_OTHER_WAYS = "To run on the CPU instead, give --judge attention or --judge encoder."


@dataclass(frozen=True)
class Card:
    """One GPU, with its memory in bytes."""

    name: str
    total: float
    capability: Version | None = None
    """Its CUDA compute capability. None for another vendor's card, or one that is only assumed."""
    used: float = 0
    """Measured only by `doctor`."""
    unified: bool = False
    """Whether its memory is the host's own, as on a DGX Spark or a Jetson."""

    @property
    def free(self) -> float:
        """The memory that no process holds."""
        return self.total - self.used


@dataclass(frozen=True)
class Driver:
    """NVIDIA's driver, on a machine where it has a GPU for this process."""

    cuda: Version
    """The newest CUDA that it supports."""
    error: int
    """The code with which it failed to start, or 0."""


def find_driver() -> Driver | None:
    """Ask the driver itself, which unlike torch can tell "no GPU" from "an unusable GPU"."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    error, version = library.cuInit(0), ctypes.c_int()
    # The first also covers a GPU that CUDA_VISIBLE_DEVICES or a scheduler keeps from us.
    if error in (_NO_DEVICE, _STUB_LIBRARY) or (error and not _has_device_file()):
        return None
    library.cuDriverGetVersion(ctypes.byref(version))
    return Driver((version.value // 1000, version.value % 1000 // 10), error)


def _has_device_file() -> bool:
    return any(Path("/dev").glob("nvidia[0-9]*"))


def find_cards() -> list[Card]:
    """The GPUs that torch can use. If there is a GPU and torch cannot, the error says why."""
    import torch

    with warnings.catch_warnings(action="ignore"):  # Ours below says the same, with the fix.
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if not count and (driver := find_driver()):
        raise RgLocalError(f"{_why_unusable(driver, torch.version.cuda)} {_OTHER_WAYS}")
    found = map(torch.cuda.get_device_properties, range(count))
    return [
        Card(
            device.name,
            device.total_memory,
            (device.major, device.minor) if torch.version.cuda else None,
            unified=bool(device.is_integrated),
        )
        for device in found
    ]


def default_device() -> str:
    """Return "cuda" if torch can run on the first GPU, and otherwise "cpu"."""
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    # torch calls a card available even if it has no kernels for it, and fails at the first one.
    built_for = re.findall(r"(?:sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    oldest = min(((int(major), int(minor)) for major, minor in built_for), default=(0, 0))
    card = find_cards()[0]
    if card.capability and card.capability < oldest:
        log.warning(
            "This torch has no kernels for the %s, whose compute capability is below %s, so the "
            "CPU is used. To use the card, install a build of torch for CUDA 12.6.",
            card.name,
            _text(oldest),
        )
        return "cpu"
    return "cuda"


def _why_unusable(driver: Driver, torch_cuda: str | None) -> str:
    if driver.error:
        return (
            f"There is a GPU, but its driver fails to start (CUDA error {driver.error}). See "
            "`nvidia-smi`. After an update of the driver, the machine needs a restart."
        )
    if torch_cuda is None:
        return "There is a GPU, but this torch is built for CPUs. Install a CUDA build of torch."
    if driver.cuda[0] < _parse(torch_cuda)[0]:
        return (
            f"The GPU's driver supports CUDA {_text(driver.cuda)}, and torch is built for "
            f"{torch_cuda}. Update the driver (CUDA 13 needs 580 or later), or install builds of "
            f"torch and vLLM for CUDA {driver.cuda[0]}."
        )
    return "There is a GPU, but torch cannot use it. `python -m torch.utils.collect_env` says more."


def vllm_problems(cards: Sequence[Card]) -> Iterator[str]:
    """Yield each reason for which vLLM would crash while starting on these cards, with its fix."""
    nvidia = {card.name: card.capability for card in cards if card.capability}
    for name, capability in nvidia.items():
        if capability < OLDEST_CAPABILITY:
            yield (
                f"The {name} has compute capability {_text(capability)}, and vLLM needs "
                f"{_text(OLDEST_CAPABILITY)}. Choose other cards with CUDA_VISIBLE_DEVICES, or "
                f"use a server. {_OTHER_WAYS}"
            )
        # From capability 10 on, some kernels come only as PTX, which the driver has to compile.
        elif capability[0] >= 10 and (driver := find_driver()) and driver.cuda < vllm_cuda():
            yield (
                f"On the {name}, this vLLM needs a driver for CUDA {_text(vllm_cuda())}, and yours "
                f"supports {_text(driver.cuda)}. Update the driver, or run `pip install "
                "vllm==0.34.0`, which is built for CUDA 13.0. If your vLLM is built for an earlier "
                "CUDA already, name that version in VLLM_MAIN_CUDA_VERSION."
            )
    if nvidia:
        yield from _compiler_problems()


def vllm_cuda() -> Version:
    """The CUDA version that the installed vLLM was built for."""
    from vllm import __version__, envs

    # The variable's default is a constant in vLLM's source, so it fits only the main build.
    other_build = re.search(r"[+.]cu(\d\d)(\d)", __version__)
    if other_build and not os.environ.get("VLLM_MAIN_CUDA_VERSION"):
        return int(other_build[1]), int(other_build[2])
    return _parse(envs.VLLM_MAIN_CUDA_VERSION)


def _compiler_problems() -> Iterator[str]:
    """Triton compiles a Python extension at first use, and vLLM's sampler always uses Triton."""
    wanted = os.environ.get("CC")
    if not any(map(shutil.which, [wanted] if wanted else ["gcc", "clang"])):
        missing = f"CC names {wanted}, which is not" if wanted else "neither gcc nor clang is"
        yield (
            f"vLLM needs a C compiler on a GPU, and {missing} on the PATH. Install one (`apt "
            "install gcc`, or `module load gcc` on a cluster), or set CC."
        )
    # Debian's default scheme points at /usr/local, and Triton too takes this one in its place.
    folder = sysconfig.get_path("include", "posix_prefix")
    if not Path(folder, "Python.h").is_file():
        yield (
            f"vLLM needs Python's headers on a GPU, and {folder} has no Python.h. Install them "
            "(`apt install python3-dev`), or use a Python from conda or uv."
        )


def _parse(version: str) -> Version:
    major, minor, *_ = version.split(".")
    return int(major), int(minor)


def _text(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
