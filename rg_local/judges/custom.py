"""Makes a `Judge` of a user's own object, which deals in plain strings and numbers only."""

import asyncio
import inspect
import json
import traceback
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from rg_local.config.settings import Settings
from rg_local.config.spec import ModelSpec
from rg_local.engines.base import ModelIdentity
from rg_local.engines.prompting.shortening import shorten
from rg_local.judges.base import Judge, JudgeSettings
from rg_local.method.asking.step_grammars import TITLE_CHARACTERS
from rg_local.method.edge_records import EdgeEstimate, Pair
from rg_local.method.scoring import step_ranges
from rg_local.method.step_records import Clustering, Step
from rg_local.readers.values import clean
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import Progress
from rg_local.util.records import Usage
from rg_local.util.secrets import text_without_secrets, without_secrets

METHOD = 1
"""Raise it when a change of code changes how the object's answers are read."""


def custom_spec(own: Any) -> ModelSpec:
    """Check that an object can serve as a judge, and return the spec that stands for it."""
    if isinstance(own, type):
        raise RgLocalError(f"Give an instance as the judge: {own.__name__}(), not the class.")
    identity = getattr(own, "identity", None)
    has_methods = all(callable(getattr(own, name, None)) for name in ("steps", "edges"))
    if not (has_methods and isinstance(identity, str) and identity.strip()):
        raise RgLocalError(
            f"An object of type {type(own).__name__} cannot be the judge. Give a spec such as "
            '"encoder", a judge from load_judge, or an object with a string `identity` and the '
            "methods `steps(question, units)` and `edges(question, steps)`. See docs/extending.md."
        )
    return ModelSpec(f"custom:{identity}", "custom")


class CustomJudge(Judge):
    """Calls the object for each trace, and checks every answer before it is stored."""

    def __init__(self, settings: Settings, own: Any) -> None:
        super().__init__(settings)
        self._own = own
        self._started = False
        self.identity = self._read_identity()
        # One thread, so that the object need not be thread-safe and may run its own event loop.
        self._thread = ThreadPoolExecutor(1)

    def _read_identity(self) -> ModelIdentity:
        try:
            given = dict(getattr(self._own, "settings", None) or {})
            options = without_secrets(json.loads(json.dumps(given, allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise RgLocalError(
                f"The judge's `settings` must be a dict of JSON values: {one_line(error)}."
            ) from None
        return ModelIdentity(
            engine="custom", model=self._own.identity, revision=None, context=0, options=options
        )

    def stage_settings(self) -> JudgeSettings:
        # A loaded judge outlives one call, and its owner may have changed the object since.
        if self._read_identity() != self.identity:
            raise RgLocalError(
                "The judge's `identity` or `settings` changed after load_judge, so its results "
                "would be stored under the old ones. Call load_judge again."
            )
        return JudgeSettings(steps={"method": METHOD}, edges={"method": METHOD})

    async def start(self, will_cluster: bool = True) -> dict[str, str]:
        if not self._started and hasattr(self._own, "start"):
            await self._call("start")
        self._started = True
        return {}

    async def close(self) -> None:
        try:
            if self._started and hasattr(self._own, "close"):
                await self._call("close")
        finally:
            self._thread.shutdown(wait=False)

    async def steps(self, trace: Trace, progress: Progress) -> Clustering:
        answer: object = trace.step_starts
        if answer is None:
            answer = await self._ask("steps", trace.question, list(trace.units))
        starts = _checked_starts(answer, len(trace.units))
        titles = answer if isinstance(answer, Mapping) else {}
        steps = []
        for units in step_ranges(starts, len(trace.units)):
            excerpt = shorten(" ".join(trace.text_of(units).split()), TITLE_CHARACTERS)
            title = clean(str(titles.get(units[0]) or excerpt))
            steps.append(Step(title=title, first_unit=units[0], last_unit=units[-1]))
        return Clustering.of_steps(trace.text_key, steps)

    async def edges(self, trace: Trace, clustering: Clustering, progress: Progress) -> EdgeEstimate:
        texts = [trace.text_of(step.units) for step in clustering.steps]
        count = len(texts)
        answer = await self._ask("edges", trace.question, texts) if count > 1 else {}
        weights = _checked_weights(answer, count)
        pairs = []
        for source, target in combinations(range(count), 2):
            weight = weights.get((source, target), 0.0)
            probabilities = max(0.0, -weight), 1 - abs(weight), max(0.0, weight)
            pairs.append(
                Pair(source=source, target=target, probabilities=probabilities, votes=None)
            )
        return EdgeEstimate(key=clustering.edges_key, pairs=pairs, windows=[], usage=Usage())

    async def _call(self, method: str, *arguments: object) -> object:
        def call() -> object:
            try:
                answer = getattr(self._own, method)(*arguments)
                return list(answer) if inspect.isgenerator(answer) else answer
            except SystemExit as error:  # It would end the event loop, and not the program.
                raise RgLocalError(f"The judge's `{method}` called exit({error}).") from error

        try:
            job = self._thread.submit(call)
        except RuntimeError:  # Python is exiting and has ended the thread, but `close` is due.
            answer = call()
        else:
            answer = await asyncio.wrap_future(job)
        return await answer if inspect.isawaitable(answer) else answer

    async def _ask(self, method: str, *arguments: object) -> object:
        """Call a method for one trace. Any error but RgLocalError fails that trace alone."""
        try:
            return await self._call(method, *arguments)
        except RgLocalError:
            raise
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise TraceError(
                f"the judge's `{method}` raised {type(error).__name__}: "
                f"{one_line(text_without_secrets(str(error)))} "
                f"({Path(frame.filename).name}, line {frame.lineno})"
            ) from error


def _is_index(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _checked_starts(answer: object, units: int) -> list[int]:
    starts = list(answer) if isinstance(answer, Iterable) else []
    if not (
        all(map(_is_index, starts))
        and starts[:1] == [0]
        and all(a < b for a, b in pairwise([*starts, units]))
    ):
        raise TraceError(
            "the judge's `steps` must return the index of each step's first unit, rising from 0 "
            f"and below {units}, not {one_line(repr(answer), 80)}"
        )
    return [int(start) for start in starts]


def _checked_weights(answer: object, steps: int) -> dict[tuple[int, int], float]:
    expected = "the judge's `edges` must return {(source, target): weight}"
    if not isinstance(answer, Mapping):
        raise TraceError(f"{expected}, not {one_line(repr(answer), 80)}")
    for pair, weight in answer.items():
        is_pair = isinstance(pair, tuple) and len(pair) == 2 and all(map(_is_index, pair))
        if not (is_pair and 0 <= pair[0] < pair[1] < steps):
            raise TraceError(
                f"{expected} with 0 <= source < target < {steps}, not {one_line(repr(pair), 80)}"
            )
        if not (isinstance(weight, Real) and -1 <= float(weight) <= 1):
            raise TraceError(
                f"{expected} with weights from -1 to 1, not {one_line(repr(weight), 80)}"
            )
    return {(int(i), int(j)): float(weight) for (i, j), weight in answer.items()}
