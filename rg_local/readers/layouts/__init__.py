"""Recognises the tool that wrote a row, and from that where its fields are.

A layout is one function, which returns None for a row that is not its own.
"""

from rg_local.readers.fields import Paths
from rg_local.readers.layouts import harnesses, replies
from rg_local.readers.layouts.layout import Data, Layout
from rg_local.readers.read_log import ReadLog

_LAYOUTS = (
    harnesses.lm_eval,
    harnesses.inspect,
    harnesses.lighteval,
    harnesses.old_lighteval,
    harnesses.qwen_math,
    harnesses.verl,
    harnesses.opencompass_details,
    harnesses.skythought,
    harnesses.nemo_gym,
    harnesses.every_eval_ever,
    harnesses.openr1,
    harnesses.agent_event,
    replies.batch,
    replies.saved_reply,
)


def recognise(row: Data, chosen: Paths, read_log: ReadLog) -> Layout:
    """Work out a row's layout. `chosen` has the fields that the user named."""
    known = (layout(row, chosen, read_log) for layout in _LAYOUTS)
    return next(filter(None, known), None) or Layout("plain fields", {})
