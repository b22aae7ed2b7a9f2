"""What `submit` asks Slurm for. Each is a flag, and a key of a config's `slurm` section."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from rg_local.util.errors import RgLocalError, describe_invalid

Line = Annotated[str, Field(pattern=r"^[^\r\n]*$")]
SHORTEST = 3
"""The shortest time limit, in minutes. The warning of a time-out can come 150 seconds early."""
_OURS = {"array", "output", "error", "signal", "open-mode", "no-requeue", "ntasks", "nodes"}


class SlurmSettings(BaseModel):
    """The resources to ask Slurm for. Each field's docstring is the help text of its flag."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    shards: int = Field(1, ge=1)
    """The tasks of each array. Each loads its own copy of the model."""
    partition: Line | None = None
    """Slurm's partition."""
    cpu_partition: Line | None = None
    """The partition for tasks that need no GPU, if it is another."""
    account: Line | None = None
    """Slurm's account."""
    gpus: int | None = Field(None, ge=0)
    """For each task that runs a model. Default: what its engine arguments call for."""
    gpu_type: Line | None = None
    """As Slurm names it, such as h100."""
    cpus: int | None = Field(None, ge=1)
    """For each task. Default: 4 for each GPU, and the cluster's own without one."""
    mem: Line | None = None
    """For each task, such as 64G. Default: 32G for each GPU, and the cluster's own without one."""
    time: int = 240
    """For each task, before it is requeued: minutes, H:MM:SS or D-H:MM:SS."""
    max_timeouts: int = Field(20, ge=0)
    """How often a task may run out of time. Pre-emptions do not count."""
    sbatch: dict[Line, Line] = {}
    """Any other option of sbatch, such as qos=long."""
    setup: list[str] = []
    """A shell command that each task runs first, such as 'module load cuda'."""

    @field_validator("time", mode="before")
    @classmethod
    def _minutes(cls, value: object) -> int:
        match = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)|(\d+)", str(value))
        if not match:
            raise ValueError("write minutes, H:MM:SS or D-H:MM:SS")
        days, hours, minutes, seconds, plain = (int(part or 0) for part in match.groups())
        total = plain + (24 * days + hours) * 60 + minutes + math.ceil(seconds / 60)
        if total < SHORTEST:
            raise ValueError(f"a task needs {SHORTEST} minutes or more")
        return total

    @field_validator("sbatch", mode="before")
    @classmethod
    def _options(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        options = {str(name).lstrip("-").replace("_", "-"): v for name, v in value.items()}
        if taken := options.keys() & (_OURS | {"time"}):
            raise ValueError(f"`{min(taken)}` is set by submit itself")
        return {name: "" if v is True or v is None else v for name, v in options.items()}

    @field_validator("setup", mode="before")
    @classmethod
    def _commands(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


def load_slurm(section: object, flags: Mapping[str, Any]) -> SlurmSettings:
    """Validate a config's `slurm` section, with the command line's flags overriding it."""
    section = section or {}
    if not isinstance(section, dict):
        raise RgLocalError("The config's `slurm` must hold settings by name, such as `shards: 8`.")
    values = {str(name).replace("-", "_"): value for name, value in section.items()}
    # A list whose lines are all commented out is read as null.
    values = {k: v for k, v in values.items() if v is not None or k not in ("setup", "sbatch")}
    if isinstance(values.get("sbatch"), dict) and "sbatch" in flags:
        flags = {**flags, "sbatch": values["sbatch"] | flags["sbatch"]}
    try:
        return SlurmSettings(**values | dict(flags))
    except ValidationError as error:
        raise RgLocalError(f"Invalid Slurm setting: {describe_invalid(error)}.") from None
