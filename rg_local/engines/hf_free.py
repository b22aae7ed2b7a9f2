"""Unconstrained generation on transformers, one request at a time."""

import threading
from typing import Any

from rg_local.engines.base import Completion, Reply
from rg_local.engines.chat import Chat


def generate_unconstrained(
    model: Any, chat: Chat, request: Completion, stop: threading.Event
) -> Reply:
    """Generate one completion with no grammar. Setting `stop` ends it early."""
    import torch
    from transformers import GenerationConfig

    listed = model.generation_config.eos_token_id
    if not isinstance(listed, list):
        listed = [listed]
    ends = {chat.tokenizer.eos_token_id, *listed} - {None}
    # Replaced, because `generate` takes whatever a call omits from the model's own defaults.
    model.generation_config = GenerationConfig(eos_token_id=sorted(ends), pad_token_id=min(ends))
    sampling = {name: getattr(request, name) for name in ("temperature", "top_p", "top_k")}
    prompt = torch.tensor([request.tokens], device=model.device)
    torch.manual_seed(request.seed)
    output = model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        max_new_tokens=request.max_tokens,
        min_new_tokens=request.max_tokens if request.ignore_eos else 0,
        do_sample=request.temperature > 0,
        stopping_criteria=[lambda *_, **__: torch.tensor([stop.is_set()], device=model.device)],
        **(sampling if request.temperature else {}),
    )
    tokens = output[0, len(request.tokens) :].tolist()
    finished = tokens[-1] in ends
    return Reply(
        text=chat.decode(tokens[:-1] if finished else tokens),
        stop_reason="stop" if finished else "length",
        prompt_tokens=len(request.tokens),
        cached_tokens=0,
        generated_tokens=len(tokens),
    )
