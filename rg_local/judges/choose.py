"""Opens the judge that the settings name."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rg_local.config.settings import Settings
from rg_local.judges.auto import resolve_auto
from rg_local.judges.base import Judge
from rg_local.judges.custom import CustomJudge
from rg_local.judges.learned.judge import AttentionJudge, EncoderJudge
from rg_local.judges.llm import LlmJudge

log = logging.getLogger(__name__)

JUDGES: dict[str, type[Judge]] = {
    "vllm": LlmJudge,
    "hf": LlmJudge,
    "server": LlmJudge,
    "auto": LlmJudge,
    "encoder": EncoderJudge,
    "attention": AttentionJudge,
}
"""The class of each kind of spec. `auto` is an LLM wherever there is a GPU."""


async def open_judge(settings: Settings, own: object = None) -> Judge:
    """Open the judge of the settings, or wrap the user's `own` object. The caller closes it."""
    if own is not None:
        return CustomJudge(settings, own)
    settings = resolve_auto(settings)
    judge = await JUDGES[settings.judge.kind].open(settings)
    for caution in judge.cautions():
        log.warning("%s", caution)
    return judge


@asynccontextmanager
async def opened_judge(settings: Settings, own: object = None) -> AsyncIterator[Judge]:
    """Open a judge for the length of a block."""
    judge = await open_judge(settings, own)
    try:
        yield judge
    finally:
        await judge.close()
