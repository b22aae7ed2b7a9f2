"""Lets a run that an earlier release began go on as it was, so that nothing is judged twice."""

import contextlib
import logging

from rg_local.engines.models import is_mistral
from rg_local.engines.templates import closing_of
from rg_local.judges.base import Judge
from rg_local.store.analysis import Analysis
from rg_local.store.inputs import inputs_of
from rg_local.store.records import TraceList
from rg_local.store.store import Store
from rg_local.util.errors import RgLocalError, TraceError

log = logging.getLogger(__name__)


async def judge_for(store: Store, judge: Judge) -> Judge:
    """The judge as it is now, unless the run has results only from its earlier method."""
    earlier = judge.as_first_released(store.prompts_folder)
    if store.has_steps(Analysis.of(judge)) or not store.has_steps(Analysis.of(earlier)):
        return judge
    if await _template_is_corrected(judge):
        log.warning("An earlier release misused this judge's chat template, so it judges anew.")
        return judge
    log.info(
        "An earlier release began this run, so it goes on with that release's prompts and reply "
        "forms. For the present ones, give a new --out."
    )
    return earlier


def inputs_to_carry(store: Store, analysis: Analysis, name: str | None) -> dict[str, TraceList]:
    """The inputs of the analysis that this one extends, by new stages or corrected grading."""
    used = list(dict.fromkeys(one.analysis for one in store.launches() if name in (None, one.name)))
    if analysis.id not in used:
        for earlier in reversed(used):
            if analysis.extends(store.analysis(earlier)[0]):
                return inputs_of(store, earlier, name)
    return {}


async def _template_is_corrected(judge: Judge) -> bool:
    """Whether its replies were forced inside open thinking, or its Jinja template was left out."""
    if is_mistral(judge.settings.engine_settings()):
        return True
    if judge.llm and not judge.settings.thinking_tokens:
        # A server that hides its template cannot be told from one whose template is fine.
        with contextlib.suppress(RgLocalError, TraceError):
            return bool(closing_of((await judge.llm.engine.render("Hello", thinking=False)).text))
    return False
