"""Chooses a judge by the machine's GPU, for `--judge auto`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from rg_local.config.settings import Settings
from rg_local.config.spec import ModelSpec
from rg_local.engines.gpus import GIB, UNIFIED_SHARE, Card, find_cards
from rg_local.engines.vllm_local import INSTALL_HINT, vllm_installed
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """The judge for a card with at least this much memory."""

    card_gib: float
    model: str
    context: int


JUDGE_SHARE = 0.85
"""This share of each card below holds the weights, one context's cache, and 1.5 GiB to work in."""

GPU_JUDGES = (
    Choice(70, "Qwen/Qwen3-32B-FP8", 32768),
    Choice(38, "Qwen/Qwen3-32B-AWQ", 32768),
    Choice(21, "Qwen/Qwen3-14B-AWQ", 32768),
    Choice(14.5, "Qwen/Qwen3-8B-AWQ", 24576),
    Choice(10.5, "Qwen/Qwen3-4B-AWQ", 24576),
    Choice(7.3, "Qwen/Qwen3-4B-AWQ", 8192),
)


def resolve_auto(settings: Settings) -> Settings:
    """The settings with this machine's judge in place of `auto`. A named judge stays."""
    return chosen_for(find_cards(), settings) if settings.judge.is_auto else settings


def chosen_for(cards: Sequence[Card], settings: Settings) -> Settings:
    """The settings with the judge that suits the first card."""
    if not cards:
        log.warning(
            "No GPU found, so the judge is `encoder`, which is not the paper's method. "
            "--judge attention is slower and makes better graphs, on a CPU too. For an LLM "
            "judge, use a GPU, or your vLLM server with --judge http://HOST:PORT/v1."
        )
        return settings.model_copy(update={"judge": ModelSpec.parse("encoder")})
    # By its total memory, since what is free could give a resume another judge.
    name, gib = cards[0].name, cards[0].total / GIB
    if not vllm_installed():
        raise RgLocalError(
            f"Found a GPU ({name}), but vLLM is not installed. {INSTALL_HINT}, "
            "or name a judge for transformers, such as --judge hf:Qwen/Qwen3-8B."
        )
    usable = gib * (UNIFIED_SHARE / JUDGE_SHARE if cards[0].unified else 1)
    choice = next((choice for choice in GPU_JUDGES if usable >= choice.card_gib), None)
    if choice is None:
        raise RgLocalError(
            f"The GPU ({name}, {gib:.0f} GiB) is too small for any judge that `auto` knows. "
            "Name one with --judge vllm:MODEL, or use a server."
        )
    log.info("The judge is vllm:%s, chosen for %s (%.0f GiB).", choice.model, name, gib)
    if len(cards) > 1 and not any("parallel_size" in name for name in settings.engine_args):
        log.warning(
            "Only the first of %d GPUs is used. To use all, start this command once for each, "
            "with CUDA_VISIBLE_DEVICES=I and --shard I/%d for I from 0 to %d.",
            len(cards),
            len(cards),
            len(cards) - 1,
        )
    context = settings.context or settings.engine_args.get("max_model_len", choice.context)
    spec = ModelSpec.parse(f"vllm:{choice.model}")
    return settings.model_copy(update={"judge": spec, "context": context})
