"""Admits only as much work as an engine's KV cache can hold.

A judge asks about one prompt in several rounds. If more prompts are open than the cache holds,
they evict each other between rounds, and each is computed again and again.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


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
