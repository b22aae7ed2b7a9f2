"""Admits only as much work as an engine's KV cache can hold.

A judge asks about one prompt in several rounds. If more prompts are open than the cache holds,
they evict each other between rounds, and each is computed again and again.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from rg_local.engines.base import Engine
from rg_local.util.concurrency import worker_number


class CacheBudget:
    """The tokens of one replica's cache, which traces reserve in the order of their coming."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        # Only the first in line waits for room, so that short traces cannot starve a long one.
        self._line = asyncio.Lock()
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserved(self, tokens: int) -> AsyncIterator[None]:
        """Wait until there is room, and hold it. Work that is larger than the cache runs alone."""
        tokens = min(tokens, self._size)
        async with self._line:
            while self._free < tokens:
                self._released.clear()
                await self._released.wait()
            self._free -= tokens
        try:
            yield
        finally:
            self._free += tokens
            self._released.set()


class Admission:
    """A budget for each replica of an engine."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._budgets: dict[int, CacheBudget] = {}

    def reserved(self, tokens: int) -> AbstractAsyncContextManager[None]:
        """Hold room for this many tokens in the cache of this worker's replica."""
        if (size := self._engine.cache_tokens) is None:
            return nullcontext()
        replica = worker_number.get() % self._engine.replicas
        return self._budgets.setdefault(replica, CacheBudget(size)).reserved(tokens)
