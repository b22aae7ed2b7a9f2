"""From a judge's SPEC to an engine."""

import logging
import re
from dataclasses import dataclass

from rg_local.config.settings import Settings
from rg_local.engines.base import Engine
from rg_local.engines.hf import TransformersEngine
from rg_local.engines.vllm_local import INSTALL_HINT, VllmEngine, vllm_installed
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    card_gib: float
    model: str
    context: int


# In 85% of the card: the weights, the cache for one full context, and 1.5 GiB to work in.
GPU_JUDGES = (
    Choice(70, "Qwen/Qwen3-32B-FP8", 32768),
    Choice(38, "Qwen/Qwen3-32B-AWQ", 32768),
    Choice(21, "Qwen/Qwen3-14B-AWQ", 32768),
    Choice(14.5, "Qwen/Qwen3-8B-AWQ", 24576),
    Choice(10.5, "Qwen/Qwen3-4B-AWQ", 24576),
    Choice(7.3, "Qwen/Qwen3-4B-AWQ", 8192),
)


async def open_engine(settings: Settings) -> Engine | None:
    """None for the encoder judge, which needs no engine."""
    if settings.judge == "auto":
        settings = automatic(settings)
    return None if settings.judge == "encoder" else await open_llm(settings)


async def open_llm(settings: Settings) -> Engine:
    kind, _, model = settings.judge.partition(":")
    if kind in ("http", "https"):
        from rg_local.engines.pool import ServerPool
        from rg_local.engines.server import ServerEngine

        if len(urls := server_urls(settings.judge)) > 1:
            return await ServerPool.connect(urls, settings)
        return await ServerEngine.connect(urls[0], settings)
    if kind == "vllm" and model:
        return VllmEngine(model, settings)
    if kind == "hf" and model:
        return TransformersEngine(model, settings)
    raise RgLocalError(
        "The judge must be vllm:MODEL, hf:MODEL, http://HOST:PORT/v1, encoder or auto, "
        f"not {settings.judge!r}."
    )


def server_urls(spec: str) -> list[str]:
    return list(dict.fromkeys(re.split(r"[,\s]+(?=https?://)", spec.rstrip(", \n"))))


def first_gpu() -> tuple[str, float] | None:
    """Its name and its memory in GiB. The total, so that the choice is the same on a resume."""
    import torch

    if not torch.cuda.is_available():
        return None
    card = torch.cuda.get_device_properties(0)
    return card.name, card.total_memory / 2**30


def automatic(settings: Settings) -> Settings:
    return chosen_for(first_gpu(), settings)


def chosen_for(gpu: tuple[str, float] | None, settings: Settings) -> Settings:
    if gpu is None:
        log.warning(
            "No GPU found, so the judge is `encoder`, which is not the paper's method. For an LLM "
            "judge, use a GPU, or your vLLM server with --judge http://HOST:PORT/v1."
        )
        return settings.model_copy(update={"judge": "encoder"})
    name, gib = gpu
    if not vllm_installed():
        raise RgLocalError(
            f"Found a GPU ({name}), but vLLM is not installed. {INSTALL_HINT}, "
            "or name a judge for transformers, such as --judge hf:Qwen/Qwen3-8B."
        )
    choice = next((choice for choice in GPU_JUDGES if gib >= choice.card_gib), None)
    if choice is None:
        raise RgLocalError(
            f"The GPU ({name}, {gib:.0f} GiB) is too small for any judge that `auto` knows. "
            "Name one with --judge vllm:MODEL, or use a server."
        )
    log.info("The judge is vllm:%s, chosen for %s (%.0f GiB).", choice.model, name, gib)
    context = settings.context or settings.engine_args.get("max_model_len", choice.context)
    return settings.model_copy(update={"judge": f"vllm:{choice.model}", "context": context})
