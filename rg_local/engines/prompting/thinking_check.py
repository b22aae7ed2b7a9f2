"""Checks that a judge whose thinking is off begins with its reply, and not with thoughts.

A grammar makes any model write valid JSON, even in the place where its thoughts or the name of a
channel belong. So only a request with no grammar can show that we have misread a chat template.
"""

import logging
import re

from rg_local.config.settings import EngineSettings
from rg_local.engines.base import Engine
from rg_local.engines.templates import closing_of
from rg_local.util.errors import RgLocalError, TraceError, one_line

log = logging.getLogger(__name__)

QUESTION = 'Reply with the word "yes" and nothing else.'
MAX_TOKENS = 512

# Anything that looks like a control token. The question gives a model no other cause to write one.
_MARKER = re.compile(r"(<[^<>\s]{1,40}>|◁/?\w+▷|\[/?[A-Z][A-Z_ ]+\])")


async def check_thinking_is_off(engine: Engine, settings: EngineSettings) -> None:
    """Ask one question with no grammar, and raise if the reply comes after control tokens."""
    name = engine.identity.model
    try:
        reply = await engine.ask_freely(QUESTION, MAX_TOKENS)
    except TraceError as error:
        raise RgLocalError(f"{name} failed a test request: {error}.") from None
    if (lead := text_before_reply(reply.text)) is None:
        if reply.stop_reason == "length" and not _is_answer(_MARKER.split(reply.text)[0]):
            log.warning(
                "%s was asked for one word, and had not stopped after %d tokens: %r. If that is "
                "its thinking, its replies stand in the wrong place. Close the thinking with "
                "--reply-prefix, or allow it with --thinking-tokens.",
                name,
                MAX_TOKENS,
                one_line(reply.text, 80),
            )
        return
    problem = (
        f"Its thinking is off, but {name} does not begin with its reply. Asked for one word, it "
        f"wrote {one_line(reply.text, 200)!r}. Its JSON would stand where its thoughts belong."
    )
    if settings.reply_prefix is not None:
        log.warning("%s Check --reply-prefix.", problem)
        return
    raise RgLocalError(
        f"{problem} Give the text that leads from its chat template to its reply, which seems to "
        f"be --reply-prefix ${lead!r} (`reply_prefix` in a config). Or let it think, with "
        "--thinking-tokens. To go on regardless, give --reply-prefix ''."
    )


def text_before_reply(output: str) -> str | None:
    """Return the markers that a model wrote before its reply, or None if it wrote none.

    The thoughts between them are left out, so the result is a likely `reply_prefix`.
    """
    parts = _MARKER.split(output)  # Texts and markers in turn, beginning and ending with a text.
    texts = [place for place in range(0, len(parts), 2) if parts[place].strip()]
    if not texts or texts[-1] == 0 or _is_answer(parts[0]):
        return None
    *earlier, last = parts[: texts[-1] + 1]
    # Up to two words between markers name a role or a channel, and more words are thoughts.
    earlier[::2] = [re.sub(r"(?s)(\S+\s+){2}\S(.*\S)?", "", text) for text in earlier[::2]]
    lead = "".join(earlier) + last[: len(last) - len(last.lstrip())]
    return lead + closing_of(lead)


def _is_answer(text: str) -> bool:
    return re.fullmatch(r"\W*yes\W*", text, re.IGNORECASE) is not None
