"""What probing needs to know of a tokenizer, from the two calls that a server offers too."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from rg_local.engines.base import Engine
from rg_local.traces.prefixes import KNOWN, NO_MARKERS, Delimiters
from rg_local.util.concurrency import gather

UNKNOWN = "\N{REPLACEMENT CHARACTER}"

_CLOSINGS = ("}", "}}", "}}}", ")}", "]}", "%}", ".}", " }")
_AFTER_A_BOX = (".", ".\n", ".\n\n", "\n", "\n\n", "$", "$.", "$\n", "$\n\n", "$.\n\n", "\u3002")
_ALSO_IN_A_BOX = ("", "\\", ")", ",")


@dataclass(frozen=True)
class BoxEnds:
    """The tokens with which a tokenizer can spell the end of a boxed answer."""

    closing: list[int]
    """Those that hold a closing brace, such as "}" and "}.", among which its probability splits."""
    final: list[int]
    """Those that cannot stand inside a short answer, so that decoding may stop at them."""


class Vocabulary:
    """An engine's tokenizer, with each token's text remembered."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._texts: dict[int, str] = {}
        self._asking = asyncio.Lock()

    async def spell(self, tokens: Sequence[int]) -> list[str]:
        """Each token's own text. A part of a character comes out as `UNKNOWN`."""
        # Traces that start together share most tokens, and on a server each token is a request.
        async with self._asking:
            new = [token for token in set(tokens) if token not in self._texts]
            texts = await gather(self._engine.decode([token]) for token in new)
            self._texts.update(zip(new, texts, strict=True))
        return [self._texts[token] for token in tokens]

    async def single_token(self, text: str) -> int | None:
        """The token that spells exactly this text, if there is one."""
        # After a digit, since some tokenizers put a space before the first word of a text.
        last = (await self._engine.encode(f"0{text}"))[-1]
        return last if await self.spell([last]) == [text] else None

    async def box_ends(self) -> BoxEnds:
        """Find the tokens that can end a box."""

        async def tokens_of(starts: Sequence[str], ends: Sequence[str]) -> list[int]:
            found = await gather(self.single_token(a + b) for a, b in product(starts, ends))
            return [token for token in found if token is not None]

        final = await tokens_of(_CLOSINGS, _AFTER_A_BOX)
        line_ends = await tokens_of(("", "."), ("\n", "\n\n"))
        return BoxEnds(final + await tokens_of(_CLOSINGS, _ALSO_IN_A_BOX), final + line_ends)

    async def usual_delimiters(self) -> Delimiters:
        """The first known reasoning markers that have a token of their own in this tokenizer."""
        for delimiters in KNOWN:
            marker = delimiters.closing.strip().rpartition("final")[2]  # gpt-oss: <|message|>
            if await self.single_token(marker) is not None:
                return delimiters
        return NO_MARKERS


def token_ends(text: str, spellings: Sequence[str]) -> list[int]:
    """The offset in a text at which each of its tokens ends. A server gives no offsets.

    A token that holds only a part of a character ends where the one before it did.
    """
    ends, position, unplaced = [], 0, 0
    for spelling in spellings:
        for part in spelling.split(UNKNOWN):
            # Passed over may be: split characters, and a space that decoding has dropped.
            found = text.find(part, position, position + len(part) + unplaced + 1) if part else -1
            if found < 0:
                unplaced += max(len(part), 1)
            else:
                position, unplaced = found + len(part), int(UNKNOWN in spelling)
        ends.append(position)
    return ends
