"""Downloads a model's weights with progress bars, which vLLM would do in silence."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rg_local.engines.models import ModelSource
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.progress import size_text

log = logging.getLogger(__name__)

INDEX, SINGLE = "model.safetensors.index.json", "model.safetensors"


def download_weights(source: ModelSource, engine_args: Mapping[str, Any]) -> None:
    """Fetch the safetensors that the cache lacks. Any other form of weights is left to vLLM."""
    from huggingface_hub import HfApi, hf_hub_download, is_offline_mode, try_to_load_from_cache

    if source.commit is None or is_offline_mode() or "load_format" in engine_args:
        return
    where: dict[str, Any] = {
        "revision": source.commit,
        "cache_dir": engine_args.get("download_dir"),
    }
    token = engine_args.get("hf_token")

    def cached(name: str) -> Path | None:
        found = try_to_load_from_cache(source.name, name, **where)
        return Path(found) if isinstance(found, str) else None

    def missing() -> list[str]:
        index = cached(INDEX)
        names = json.loads(index.read_bytes())["weight_map"].values() if index else [SINGLE]
        return sorted(name for name in set(names) if not cached(name))

    # vLLM prefers Mistral's own format, in a repository that has both.
    if not missing() or cached("params.json"):
        return
    try:
        info = HfApi(token=token).model_info(
            source.name, revision=source.commit, files_metadata=True
        )
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
    except Exception as error:  # vLLM may still find weights of another form in the cache.
        log.debug("Cannot list the files of %s: %s", source.name, error)
        return
    if "params.json" in sizes or not {INDEX, SINGLE} & sizes.keys():
        log.info("vLLM downloads the weights of %s, and shows no progress.", source.name)
        return
    try:
        if INDEX in sizes:
            hf_hub_download(source.name, INDEX, token=token, **where)
        names = missing()
        total = size_text(sum(sizes.get(name, 0) for name in names))
        log.info("Downloading the weights of %s (%s).", source.name, total)
        for name in names:
            hf_hub_download(source.name, name, token=token, **where)
    except Exception as error:
        raise RgLocalError(
            f"Cannot download {source.name}: {one_line(error)}\nThe same command tries again."
        ) from None


def damaged_weights(source: ModelSource) -> str | None:
    """Name a file of weights that cannot be opened. vLLM may report one as a MemoryError."""
    from safetensors import SafetensorError, safe_open

    for path in sorted(source.config.parent.glob("[!.]*.safetensors")):
        try:
            safe_open(path, framework="np")
        except (SafetensorError, OSError) as error:
            return f"{path} is damaged ({one_line(error)}). Download or copy it again."
    return None
