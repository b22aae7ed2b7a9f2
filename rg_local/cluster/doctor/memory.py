"""How much of each GPU a model needs, by arithmetic on its config. It is an estimate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rg_local.engines.gpus import GIB

WORKSPACE = 1.5 * GIB
"""The bytes allowed for activations and CUDA graphs."""


@dataclass(frozen=True)
class Footprint:
    """The memory that a model needs on each GPU, in bytes."""

    weights: float
    cache: float
    """The KV cache of one sequence that fills the context."""

    @property
    def total(self) -> float:
        return self.weights + self.cache + WORKSPACE


def footprint(
    config: Mapping[str, Any],
    stored: int,
    context: int,
    arguments: Mapping[str, Any],
    tensor: int,
    pipeline: int,
) -> Footprint:
    """Estimate a model's memory on each GPU, under tensor and pipeline parallelism.

    `stored` is the size of the weight files. Raises KeyError for an unknown architecture.
    """
    text = config.get("text_config", config)
    stored_width = 4 if (config.get("dtype") or config.get("torch_dtype")) == "float32" else 2
    width = 4 if arguments.get("dtype") in ("float32", "float") else 2
    weights = float(stored)
    if "quantization_config" not in config:
        on_loading = {"fp8": 1, "bitsandbytes": 0.6}.get(arguments.get("quantization", ""), width)
        weights *= on_loading / stored_width
    weights = weights / (tensor * pipeline) - arguments.get("cpu_offload_gb", 0) * GIB

    if text.get("kv_lora_rank"):
        # DeepSeek's latent attention keeps one short vector, and every card has all of it.
        numbers = text["kv_lora_rank"] + text["qk_rope_head_dim"]
    else:
        heads = text["num_attention_heads"]
        size = text.get("head_dim") or text["hidden_size"] // heads
        numbers = 2 * size * max(1, (text.get("num_key_value_heads") or heads) // tensor)
    kept = {
        "sliding_attention": min(context, text.get("sliding_window") or context),
        "linear_attention": 0,
    }
    layers = text.get("layer_types") or ["full_attention"] * text["num_hidden_layers"]
    tokens = sum(kept.get(kind, context) for kind in layers)
    cache_width = 1 if str(arguments.get("kv_cache_dtype")).startswith("fp8") else width
    return Footprint(max(0, weights), tokens * numbers * cache_width / pipeline)
