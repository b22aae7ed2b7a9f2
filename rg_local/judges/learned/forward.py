"""Runs a Llama-style model over windows, one layer at a time, and pools its attention by unit.

Every token is computed once. A window's earlier units lend the keys and values that they already
have, at new positions that close the gaps between them. Where a window leaves out nothing, the
result is that of an ordinary forward pass.

This module imports torch, so the reader imports it only when it reads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot, scaled_dot_product_attention

from rg_local.util.errors import RgLocalError

_FLOOR = 1e-12
"""Added to pooled attention, so that its logarithm is finite."""

_TOKENS_AT_ONCE = 8192


@dataclass(frozen=True)
class Spans:
    """A window as ranges of token indexes. The last `new` of them are the ones that it computes."""

    spans: list[range]
    new: int


class _Batch:
    """Windows padded on the left to one length, so that their new tokens are the last ones.

    Rotary positions are relative, so the shift that the padding causes changes nothing.
    """

    def __init__(self, windows: Sequence[Spans], device: torch.device) -> None:
        self.windows = windows
        lengths = [torch.tensor([len(span) for span in window.spans]) for window in windows]
        keys = max(int(length.sum()) for length in lengths)
        self.queries = max(sum(map(len, w.spans[-w.new :])) for w in windows)
        self.most_new = max(window.new for window in windows)
        self.most_spans = max(len(window.spans) for window in windows)
        tokens = torch.zeros((len(windows), keys), dtype=torch.int64)
        slots = torch.full_like(tokens, self.most_spans)
        for row, (window, length) in enumerate(zip(windows, lengths, strict=True)):
            indexes = torch.cat([torch.arange(span.start, span.stop) for span in window.spans])
            tokens[row, -len(indexes) :] = indexes
            slots[row, -len(indexes) :] = (
                torch.arange(len(length)).flip(0).repeat_interleave(length)
            )
        self.tokens = tokens.to(device)
        self.slots = slots.to(device)
        """For each token, its span, counted from the end. Padding has a slot after the last."""
        new = torch.tensor([window.new for window in windows], device=device)
        self.is_new = self.slots[:, -self.queries :] < new[:, None]

    def mask(self) -> Tensor:
        """Returns 0 where a query may look, and a very negative number elsewhere."""
        positions = torch.arange(self.tokens.shape[1], device=self.tokens.device)
        own = positions[-self.queries :, None]
        is_padding = self.slots == self.most_spans
        # Padding may see itself, since CUDA's kernels need not give a finite result for no keys.
        is_hidden = (positions > own) | (is_padding[:, None, None, :] & (positions != own))
        return is_hidden * -1e30

    def pool(self, attention: Tensor) -> Tensor:
        """Turns one head's attention between tokens into attention between spans."""
        members = one_hot(self.slots, self.most_spans + 1).to(attention.dtype)
        by_source = (attention @ members[:, :, :-1]).square()
        targets = members[:, -self.queries :, : self.most_new].transpose(1, 2)
        mean = targets @ by_source / targets.sum(dim=2, keepdim=True).clamp(min=1)
        return (mean + _FLOOR).log().half()


@torch.inference_mode()
def run(
    model: Any,
    tokens: Sequence[int],
    windows: Sequence[Spans],
    heads: Sequence[tuple[int, int]],
    state_layers: Sequence[int],
    windows_at_once: int,
    check: Callable[[], None],
) -> list[tuple[Tensor, Tensor]]:
    """Returns each window's attention and hidden states.

    The attention is indexed by new span, span and head, with the heads in ascending order. The
    states are indexed by new span, layer, kind (mean or last) and dimension.
    """
    batches = []
    for start in range(0, len(windows), windows_at_once):
        check()
        batches.append(_Batch(windows[start : start + windows_at_once], model.device))
    hidden = model.embed_tokens(torch.tensor(tokens, device=model.device))
    longest = max(batch.tokens.shape[1] for batch in batches)
    cos, sin = model.rotary_emb(hidden, torch.arange(longest, device=model.device)[None])
    attention: list[list[Tensor]] = [[] for _ in batches]
    states: list[list[Tensor]] = [[] for _ in batches]
    for number, layer in enumerate(model.layers):
        kept = sorted(head for layer_number, head in heads if layer_number == number)
        keys, values = _keys_and_values(layer, hidden, check)
        for index, batch in enumerate(batches):
            check()
            query_tokens = batch.tokens[:, -batch.queries :]
            before = hidden[query_tokens]
            update, pooled = _attend(layer, batch, before, keys, values, (cos[0], sin[0]), kept)
            after = before + update
            after += layer.mlp(layer.post_attention_layernorm(after))
            hidden[query_tokens[batch.is_new]] = after[batch.is_new]
            attention[index] += pooled
            if number in state_layers:
                states[index].append(_pool_states(batch, after))
    results = []
    for batch, by_head, by_layer in zip(batches, attention, states, strict=True):
        # Slots count from the end of a window, so flipping restores the order of the trace.
        all_heads = torch.stack(by_head, dim=3).cpu()
        all_layers = torch.stack(by_layer, dim=2).cpu()
        if not (all_heads.isfinite().all() and all_layers.isfinite().all()):
            raise RgLocalError(
                f"The attention judge computed NaN or infinity on {model.device}. Add "
                "--encoder-device cpu. The same command then resumes."
            )
        for row, window in enumerate(batch.windows):
            between = all_heads[row, : window.new, : len(window.spans)].flip(0, 1)
            results.append((between, all_layers[row, : window.new].flip(0)))
    return results


def _keys_and_values(
    layer: Any, hidden: Tensor, check: Callable[[], None]
) -> tuple[Tensor, Tensor]:
    keys, values = [], []
    for chunk in hidden.split(_TOKENS_AT_ONCE):  # type: ignore[no-untyped-call]
        check()
        normed = layer.input_layernorm(chunk)
        keys.append(layer.self_attn.k_proj(normed))
        values.append(layer.self_attn.v_proj(normed))
    return torch.cat(keys), torch.cat(values)


def _attend(
    layer: Any,
    batch: _Batch,
    hidden: Tensor,
    all_keys: Tensor,
    all_values: Tensor,
    rotation: tuple[Tensor, Tensor],
    kept: Sequence[int],
) -> tuple[Tensor, list[Tensor]]:
    """Returns the output of a layer's attention, and the pooled attention of its kept heads."""
    module = layer.self_attn

    def by_head(vectors: Tensor) -> Tensor:
        return vectors.view(*vectors.shape[:2], -1, module.head_dim).transpose(1, 2)

    length = batch.tokens.shape[1]
    cos, sin = (part[:length] for part in rotation)
    queries = by_head(module.q_proj(layer.input_layernorm(hidden)))
    queries = _rotate(queries, cos[-batch.queries :], sin[-batch.queries :])
    keys = _rotate(by_head(all_keys[batch.tokens]), cos, sin)
    values = by_head(all_values[batch.tokens]).contiguous()
    mask = batch.mask()
    outputs, pooled = torch.empty_like(queries), []
    # Only a kept head's attention is ever written out, and only one head's at a time.
    for head in kept:
        group = head // module.num_key_value_groups
        scores = torch.baddbmm(
            mask[:, 0], queries[:, head], keys[:, group].mT, alpha=module.scaling
        )
        attention = scores.softmax(dim=2)
        outputs[:, head] = attention @ values[:, group]
        pooled.append(batch.pool(attention))
    if others := [head for head in range(queries.shape[1]) if head not in kept]:
        groups = [head // module.num_key_value_groups for head in others]
        outputs[:, others] = scaled_dot_product_attention(
            queries[:, others], keys[:, groups], values[:, groups], mask, scale=module.scaling
        )
    return module.o_proj(outputs.transpose(1, 2).flatten(2)), pooled


def _rotate(vectors: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = vectors.chunk(2, dim=-1)
    return vectors * cos + torch.cat([-second, first], dim=-1) * sin


def _pool_states(batch: _Batch, hidden: Tensor) -> Tensor:
    slots = batch.slots[:, None, -batch.queries :]
    members = (slots == torch.arange(batch.most_new, device=slots.device)[:, None]).float()
    is_last = (members - torch.nn.functional.pad(members[:, :, 1:], (0, 1))).clamp(min=0)
    # A few tokens have huge states, which would swamp a plain mean.
    directions = normalize(hidden, dim=2)
    pooled = torch.stack([members @ directions, is_last @ directions], dim=2)
    return normalize(pooled, dim=3).half()
