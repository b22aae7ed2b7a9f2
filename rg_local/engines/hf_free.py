"""Unconstrained generation on transformers, one request at a time."""

import copy
import threading
from collections.abc import Sequence
from typing import Any

from rg_local.engines.base import Branch, BranchReply, Completion, Reply
from rg_local.engines.chat import Chat


def generate_unconstrained(
    model: Any, chat: Chat, request: Completion, stop: threading.Event
) -> Reply:
    """Generate one completion with no grammar. Setting `stop` ends it early."""
    import torch
    from transformers import GenerationConfig

    ends = _end_tokens(model, chat)
    # Replaced, because `generate` takes whatever a call omits from the model's own defaults.
    model.generation_config = GenerationConfig(eos_token_id=sorted(ends), pad_token_id=min(ends))
    sampling = {name: getattr(request, name) for name in ("temperature", "top_p", "top_k")}
    prompt = torch.tensor([request.tokens], device=model.device)
    if request.temperature:  # A judge's test request must not reseed its user's training loop.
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


def continue_branches(
    model: Any, chat: Chat, branches: Sequence[Branch], stop: threading.Event
) -> list[BranchReply]:
    """Continue each branch greedily. The shared text is read once if they come shortest first."""
    import torch

    def read(tokens: list[int], cache: Any) -> Any:
        ids = torch.tensor([tokens], device=model.device)
        return model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1)

    replies, ends = list[BranchReply](), _end_tokens(model, chat)
    known, known_cache = list[int](), None
    with torch.inference_mode():
        for branch in branches:
            if branch.shared[: len(known)] != known:
                known, known_cache = [], None
            cached = len(known)
            if further := branch.shared[cached:]:
                known, known_cache = branch.shared, read(further, known_cache).past_key_values
            # A copy, since a sliding window or a recurrent state cannot be cropped back afterwards.
            cache, unread = copy.deepcopy(known_cache), branch.own
            tokens, logprobs = list[int](), list[dict[int, float]]()
            while len(tokens) < branch.max_tokens and not stop.is_set():
                output = read(unread, cache)
                scores = output.logits[0, -1].float().log_softmax(dim=0)
                token = int(scores.argmax())
                wanted = [token, *branch.scored]
                tokens.append(token)
                logprobs.append(dict(zip(wanted, scores[wanted].tolist(), strict=True)))
                if token in ends or token in branch.stop:
                    break
                cache, unread = output.past_key_values, [token]
            replies.append(BranchReply(tokens, logprobs, len(branch.shared + branch.own), cached))
            if stop.is_set():
                break
    return replies


def _end_tokens(model: Any, chat: Chat) -> set[int]:
    listed = model.generation_config.eos_token_id
    if not isinstance(listed, list):
        listed = [listed]
    return {chat.tokenizer.eos_token_id, *listed} - {None}
