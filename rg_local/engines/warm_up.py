"""Has vLLM compile each grammar once.

It caches a compiled grammar, but does not share a compile that is under way. So the samples of
one batch would each compile the same grammar, on as many cores, at up to 130 MB apiece.
"""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from rg_local.engines.base import Request

VLLM_CACHE_SIZE = 128


@dataclass
class _Grammar:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    compiled: bool = False


class WarmUp:
    """Sends a one-token request for each new grammar, which the real requests wait for."""

    def __init__(self, send: Callable[[Request], Awaitable[object]]) -> None:
        self._send = send
        self._grammar = functools.lru_cache(VLLM_CACHE_SIZE)(lambda regex: _Grammar())

    async def prepare(self, requests: Sequence[Request]) -> None:
        """Return once the grammars of all these requests are compiled."""
        for regex in {request.regex for request in requests}:
            await self._compile(regex)

    async def _compile(self, regex: str) -> None:
        grammar = self._grammar(regex)
        async with grammar.lock:
            if not grammar.compiled:
                await self._send(Request("Begin.", regex, max_tokens=1, temperature=0, seed=0))
                grammar.compiled = True
