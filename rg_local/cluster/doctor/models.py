"""Checks that a model is there, and that it fits the GPUs with its context."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rg_local.cluster.bundles import hub
from rg_local.cluster.doctor.check import Check, failed, ok, warning
from rg_local.cluster.doctor.machine import vllm_is_for_cpu
from rg_local.cluster.doctor.memory import WORKSPACE, Footprint, footprint
from rg_local.cluster.workload import ModelUse
from rg_local.config.bundle_manifest import how_to_fetch
from rg_local.engines.gpus import GIB, Card
from rg_local.engines.models import ModelSource, find_model
from rg_local.engines.vllm_local import sized_arguments
from rg_local.util.errors import RgLocalError
from rg_local.util.progress import size_text


def check_weights(name: str, source: ModelSource) -> tuple[int | None, Check]:
    """Check that a model's weights are on this machine. Returns their size, and the check."""
    found = f"{source.name} at {source.revision.removeprefix('files-')[:12]}"
    if size := _stored(source.config.parent):
        return size, ok(name, f"{found}, {size_text(size)}")
    if source.commit is None:
        return None, failed(name, f"Weights are missing in {source.location}. Copy them again.")
    try:
        items = hub.model_items(hub.pin_model(source.name, source.commit))
    except RgLocalError:
        return None, failed(name, f"{found} has no weights here. {how_to_fetch(source.name, None)}")
    size = sum(item.size or 0 for item in items)
    return size, warning(
        name,
        f"{found} is yet to be downloaded ({size_text(size)}). Do that before you hold a GPU: "
        f"hf download {source.name} --revision {source.commit}",
    )


def _stored(folder: Path) -> int | None:
    """Return the total size of the weight files, or None if any of them is missing."""
    names = hub.needed_files([path.name for path in folder.iterdir()])
    parts = {name for name in names if name.endswith((".safetensors", ".bin"))}
    for index in sorted(folder.glob("*.index.json"))[:1]:
        try:
            parts = set(json.loads(index.read_bytes())["weight_map"].values())
        except (ValueError, KeyError):
            return None
    files = [folder / name for name in parts]
    if "-of-" in min(parts, default="") and not any(folder.glob("*.index.json")):
        return None
    return sum(file.stat().st_size for file in files) if all(map(Path.is_file, files)) else None


def check_model(use: ModelUse, cards: Sequence[Card], longest: int | None) -> Iterator[Check]:
    """Check a local model's weights, context length and GPU memory.

    `longest` is the most context that a target may need, if its context is sized to its prompts.
    """
    name, arguments = use.role.capitalize(), dict[str, Any](use.settings.engine_args)
    source = find_model(str(use.model), use.settings.wanted_revision)
    stored, weights = check_weights(name, source)
    yield weights

    given = use.settings.context or arguments.get("max_model_len")
    context = source.context(given, longest) if longest else source.context(given)
    config = json.loads(source.config.read_bytes()) | arguments.get("hf_overrides", {})
    text = config.get("text_config", config)
    stretched = text.get("rope_scaling") or "factor" in (text.get("rope_parameters") or {})
    limit = text.get("max_position_embeddings", context)
    if context > limit and not stretched:
        yield failed(name, f"Its context is at most {limit:,} tokens. Lower `context`.")
    elif text.get("num_attention_heads", 0) % use.parallel("tensor"):
        heads = text["num_attention_heads"]
        yield failed(name, f"Choose a tensor_parallel_size that divides its {heads} heads.")
    elif _runs_on_cpu(use, cards):
        yield warning(name, "It will run on the CPU, which is slow. For real work, use a GPU.")
    elif len(cards) < use.gpus:
        yield failed(
            name,
            f"It needs {use.gpus} GPU(s), and there are {len(cards)}. Run this in a job that has "
            "them, or describe a node with --gpu-memory and --gpus.",
        )
    elif stored:
        split = use.parallel("tensor"), use.parallel("pipeline")
        try:
            needed = footprint(config, stored, context, arguments, *split)
        except (KeyError, TypeError):
            yield warning(name, "Its architecture is new to this check. Try it with --limit 1.")
        else:
            spread = not use.on_vllm and "device_map" in arguments
            pooled = Card("all", sum(c.total for c in cards), used=sum(c.used for c in cards))
            yield _fit(name, use, needed, context, [pooled] if spread else cards[: use.gpus])


def _runs_on_cpu(use: ModelUse, cards: Sequence[Card]) -> bool:
    if use.on_vllm:
        return vllm_is_for_cpu()
    return not cards or use.settings.engine_args.get("device") == "cpu"


def _fit(name: str, use: ModelUse, needed: Footprint, context: int, cards: Sequence[Card]) -> Check:
    arguments = sized_arguments(cards, use.settings.beside_encoder)
    arguments.update(use.settings.engine_args)
    # The default is vLLM's own up to version 0.34. Later ones take a little more.
    utilization = arguments.get("gpu_memory_utilization", 0.92) if use.on_vllm else 1
    usable_bytes = utilization * min(card.total for card in cards)
    found = (
        f"With a context of {context:,} it needs about {needed.total / GIB:.1f} GiB of each card "
        f"({needed.weights / GIB:.1f} for weights, {needed.cache / GIB:.1f} for the cache), and "
        f"may use {usable_bytes / GIB:.1f}."
    )
    if needed.total > usable_bytes:
        fitting = int(context * (usable_bytes - needed.weights - WORKSPACE) / max(needed.cache, 1))
        shorter = "`max_tokens` and `exemplar_max_tokens`" if use.target else "`context`"
        lower = f"Lower {shorter} to fit {fitting:,} tokens, raise" if fitting > 4096 else "Raise"
        return failed(name, f"{found} {lower} tensor_parallel_size, or take a quantized model.")
    free = min(card.free for card in cards)
    # vLLM allocates its whole memory budget at the start.
    if free < (usable_bytes if use.on_vllm else needed.total):
        return failed(
            name,
            f"{found} Only {free / GIB:.1f} GiB are free. End the other processes that "
            "`nvidia-smi` shows, or choose cards with CUDA_VISIBLE_DEVICES.",
        )
    return ok(name, found)
