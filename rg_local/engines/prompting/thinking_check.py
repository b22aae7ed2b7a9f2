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
# A role or a channel, such as "final" or "assistant to=user".
_NAME = re.compile(r"\s*[a-z_]*( to=[a-z]+)?\s*")


async def check_thinking_is_off(engine: Engine, settings: EngineSettings) -> None:
    """Ask one question with no grammar, and raise if the reply comes after control tokens."""
    name = engine.identity.model
    try:
        reply = await engine.ask_freely(QUESTION, MAX_TOKENS)
    except TraceError as error:
        raise RgLocalError(f"{name} failed a test request: {error}.") from None
    if text_before_reply(reply.text) is None:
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
    if settings.reply_prefix == "":
        log.warning("%s", problem)
        return
    likely = None if settings.reply_prefix else likely_prefix(reply.text, reply.stop_reason)
    raise RgLocalError(
        f"{problem} Give the text that leads from its chat template to its reply, with "
        "--reply-prefix (`reply_prefix` in a config). "
        + (f"It seems to be --reply-prefix ${likely!r}. " if likely else "")
        + "On vLLM you can also let it think, with --thinking-tokens. To go on regardless, give "
        "--reply-prefix ''."
    )


def text_before_reply(output: str) -> str | None:
    """Return the markers that a model wrote before its last text, or None if it wrote none.

    The names of roles and channels between them are kept, and the thoughts are left out.
    """
    parts = _MARKER.split(output)  # Texts and markers in turn, beginning and ending with a text.
    texts = [place for place in range(0, len(parts), 2) if parts[place].strip()]
    if not texts or texts[-1] == 0 or _is_answer(parts[0]):
        return None
    *earlier, last = parts[: texts[-1] + 1]
    earlier[::2] = [
        text if _NAME.fullmatch(text) else text.replace(text.strip(), "") for text in earlier[::2]
    ]
    return "".join(earlier) + last[: len(last) - len(last.lstrip())]


def likely_prefix(output: str, stop_reason: str) -> str | None:
    """Guess the `reply_prefix` that skips the thinking in this output."""
    lead = text_before_reply(output) or ""
    if closing := closing_of(lead):
        return lead + closing
    # An output that was cut off may not have left its thinking, and then the lead would open it.
    return None if stop_reason == "length" else lead


def _is_answer(text: str) -> bool:
    return re.fullmatch(r"\W*yes\W*", text, re.IGNORECASE) is not None
