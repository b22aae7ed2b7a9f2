"""Finds a model on the hub or on disk and pins its revision, without loading its weights."""

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import JsonValue

from rg_local.config.bundle_manifest import active_bundle, how_to_fetch
from rg_local.config.models import Target
from rg_local.config.settings import EngineSettings
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.secrets import without_secrets

DEFAULT_CONTEXT = 32768
"""The cap on a default context. A model's own limit is often more than a GPU has memory for."""

HUB_WAIT = 20
"""Seconds to wait for the hub. A firewall may drop a connection without refusing it."""

# These change where and how fast a model runs, so a run may resume with other values.
_PLACEMENT_ARGS = frozenset(
    {
        "cache_dir",
        "cpu_offload_gb",
        "data_parallel_size",
        "device",
        "device_map",
        "disable_log_stats",
        "distributed_executor_backend",
        "download_dir",
        "enable_chunked_prefill",
        "enable_expert_parallel",
        "enable_prefix_caching",
        "enforce_eager",
        "gpu_memory_utilization",
        "kv_cache_memory_bytes",
        "max_num_batched_tokens",
        "max_num_seqs",
        "pipeline_parallel_size",
        "prefix_cache_retention_interval",
        "prefix_caching_hash_algo",
        "tensor_parallel_size",
        "trust_remote_code",
    }
)


@dataclass(frozen=True)
class ModelSource:
    """Where a model's files are, and the name and revision that identify it."""

    location: str
    """What to hand to a loader: a hub name or a path."""
    commit: str | None
    """The hub commit to load; None for a folder."""
    name: str
    revision: str
    config: Path

    def context(self, wanted: int | None, most: float = DEFAULT_CONTEXT) -> int:
        """Return the context length: `wanted`, or else the model's own limit up to `most`."""
        try:
            config = json.loads(self.config.read_bytes())
            limit = config.get("text_config", config).get("max_position_embeddings")
        except (OSError, ValueError, AttributeError) as error:
            raise RgLocalError(f"Cannot read {self.config}: {one_line(error)}") from None
        if wanted is None and limit is None:
            raise RgLocalError(f"{self.name} does not state its context. Give it with --context.")
        return wanted or int(min(limit, most))


def find_model(name: str, revision: str | None = None) -> ModelSource:
    """Locate a model in a folder, the active bundle, the hub's cache or the hub, in that order."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        folder = folder.absolute()
        if not any((folder / file).exists() for file in ("config.json", "modules.json")):
            raise RgLocalError(f"The folder {name} holds no model: it has no config.json.")
        label = Path(os.path.normpath(folder)).name
        return ModelSource(str(folder), None, label, _fingerprint(folder), folder / "config.json")
    if name.startswith((".", "/", "~")):
        raise RgLocalError(f"There is no model folder at {name}.")

    if (bundle := active_bundle()) and (model := bundle.model(name, revision)):
        config_file = bundle.folder / model.folder / "config.json"
        if not config_file.is_file():
            raise RgLocalError(f"{config_file} is missing. Copy the bundle again.")
        # Known by its hub name and commit, so that a run can move between the hub and a bundle.
        return ModelSource(str(config_file.parent), None, name, model.commit, config_file)

    from huggingface_hub import (
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )

    try:
        # The cache comes first: a resumed run keeps its revision, and needs no network.
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if not isinstance(config, str):
            # Asked once first, because a download with no network tries again for a minute.
            get_hf_file_metadata(
                hf_hub_url(name, "config.json", revision=revision), timeout=HUB_WAIT
            )
            config = str(hf_hub_download(name, "config.json", revision=revision))
    except Exception as error:
        cause = f"the bundle {bundle.folder} lacks it." if bundle else one_line(error, 200)
        raise RgLocalError(
            f"Cannot find the model {name}: {cause}\nCheck the name. {how_to_fetch(name, revision)}"
        ) from None
    commit = Path(config).parent.name
    return ModelSource(name, commit, name, commit, Path(config))


def with_whole_context(target: Target) -> EngineSettings:
    """A target's engine settings. If we size its context, that is all that the model allows."""
    settings = target.engine_settings()
    if not target.sizes_its_context:
        return settings
    source = find_model(target.model.name, settings.wanted_revision)
    return replace(settings, context=source.context(None, math.inf))


def is_same_name(one: str, other: str) -> bool:
    """Whether two names of models differ only in their owner, their case and their punctuation."""
    a, b = (re.sub(r"[\W_]", "", n.rstrip("/").rpartition("/")[2]).casefold() for n in (one, other))
    return bool(a) and a == b


def is_mistral(settings: EngineSettings) -> bool:
    """Whether it is a Mistral model that we load, whose template the first release left out."""
    if not settings.spec.is_local:
        return False
    config = find_model(settings.spec.name, settings.wanted_revision).config
    return bool(re.search(rb'"model_type":\s*"[a-z]+tral', config.read_bytes()))


def _fingerprint(folder: Path) -> str:
    """Hash a model's files in a way that survives copying. Large files are sampled at 16 places."""
    sample = 2**16
    fingerprint = hashlib.sha256()
    kinds = {".bin", ".gguf", ".jinja", ".json", ".model", ".safetensors", ".txt"}
    for path in sorted(folder.iterdir()):
        if path.suffix in kinds and path.is_file():
            size = path.stat().st_size
            fingerprint.update(f"{path.name} {size}".encode())
            with path.open("rb") as file:
                for offset in range(0, size, max(sample, size // 16)):
                    file.seek(offset)
                    fingerprint.update(file.read(sample))
    return f"files-{fingerprint.hexdigest()[:24]}"


def affecting_results(arguments: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Keep the engine arguments that can change a result. Unknown ones are assumed to."""
    return {k: value for k, value in without_secrets(arguments).items() if k not in _PLACEMENT_ARGS}
