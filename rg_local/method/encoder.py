"""Embeds units with sentence-transformers, so that all of their text counts."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from rg_local.engines.gpus import default_device
from rg_local.engines.models import ModelSource
from rg_local.method.scoring import Embeddings
from rg_local.util.errors import RgLocalError, one_line

log = logging.getLogger(__name__)


class Encoder:
    """A sentence encoder, which is loaded on demand and can be called from several threads."""

    def __init__(self, source: ModelSource, device: str | None) -> None:
        self.source = source
        self._device = device
        self._model: Any = None
        # Traces call from several threads, and a fast tokenizer cannot be shared between them.
        self._lock = threading.Lock()

    def load(self) -> None:
        """Load the weights, unless they are loaded already."""
        if self._model is not None:
            return
        import torch
        from sentence_transformers import SentenceTransformer

        source = self.source
        # Without CUDA, sentence-transformers chooses, since it knows Apple's GPUs too.
        device = self._device or (default_device() if torch.cuda.is_available() else None)
        try:
            self._model = SentenceTransformer(
                source.location, revision=source.commit, device=device
            )
        except Exception as error:
            raise RgLocalError(
                f"Cannot load the encoder {source.location}: {one_line(error)} "
                "Check --encoder. If the GPU is full, add --encoder-device cpu."
            ) from error

    def close(self) -> None:
        """Drop the weights."""
        self._model = None

    def embed(self, units: Sequence[str]) -> Embeddings:
        """Embed each unit. One too long for the model is the token-weighted mean of its chunks."""
        import torch

        with self._lock:
            chunks = [(i, *chunk) for i, unit in enumerate(units) for chunk in self._chunks(unit)]
            owners, texts, tokens = zip(*chunks, strict=True)
            try:
                vectors = self._encode(texts)
            except torch.OutOfMemoryError:
                log.warning("The GPU has no room for the encoder, which moves to the CPU.")
                self._model.to("cpu")
                vectors = self._encode(texts)
        pooled = np.zeros((len(units), vectors.shape[1]))
        np.add.at(pooled, list(owners), vectors * np.array(tokens)[:, None])
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
        return Embeddings(pooled, np.bincount(owners, weights=tokens).astype(np.float64))

    def _encode(self, texts: Sequence[str]) -> Any:
        # Small batches waste less on padding, and leave the GPU's memory to the judge.
        return self._model.encode(
            list(texts), batch_size=8, normalize_embeddings=True, show_progress_bar=False
        )

    def _chunks(self, text: str) -> list[tuple[str, int]]:
        """Halve the text until no piece would be truncated. Returns each with its token count."""
        tokenizer = self._model.tokenizer
        tokens = len(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])
        if tokens + tokenizer.num_special_tokens_to_add() <= self._model.max_seq_length:
            return [(text, max(tokens, 1))]
        space = text.rfind(" ", len(text) // 4 + 1, len(text) // 2 + 1)
        middle = space if space > 0 else len(text) // 2
        return self._chunks(text[:middle]) + self._chunks(text[middle:])
