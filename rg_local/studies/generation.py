"""Generation in a target model's own process. Each output is saved as soon as it ends."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from rg_local.config.models import Sampling
from rg_local.config.settings import EngineSettings
from rg_local.engines.base import Completion, Engine, Reply
from rg_local.engines.choose import open_engine
from rg_local.engines.vllm_log import logging_to
from rg_local.readers.values import clean
from rg_local.store.records import Failure
from rg_local.store.store import Store
from rg_local.store.study_records import Generation
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.progress import progress_bar
from rg_local.util.records import digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attempt:
    """One request to a target model, with the cache key of its output."""

    prompt: str
    max_tokens: int
    seed: int
    key: str

    @classmethod
    def of(cls, prompt: str, max_tokens: int, study_seed: int, repeat: int) -> Self:
        """Build an attempt whose seed is a hash of the study's seed, the prompt and the repeat."""
        seed = int(digest([study_seed, prompt, repeat])[:15], 16)
        return cls(prompt, max_tokens, seed, digest([seed, prompt, max_tokens]))


@dataclass(frozen=True)
class Missing:
    """Why an attempt has no output. `too_long` means that it does not fit the context."""

    reason: str
    too_long: bool


@dataclass(frozen=True)
class GenerationJob:
    """All that a target's process needs to generate its attempts. It must be picklable."""

    folder: Path
    key: str
    name: str
    settings: EngineSettings
    sampling: Sampling
    thinking: bool
    attempts: Sequence[Attempt]
    show_progress: bool


async def generate(job: GenerationJob) -> dict[str, Missing]:
    """Start the target, run the job's attempts and save their outputs.

    Returns the attempts that failed, by key. They get no generation, so a rerun tries them again.
    """
    store, failed = Store(job.folder), dict[str, Missing]()
    done, failures = store.generations(job.key), store.failures(job.key)
    engine = await open_engine(job.settings)
    sampling = job.sampling.model_dump(exclude={"max_tokens"})

    async def write(attempt: Attempt) -> None:
        count = progress.token_counter()
        try:
            tokens = (await engine.render(attempt.prompt, job.thinking)).tokens
            request = Completion(
                tokens, attempt.max_tokens, seed=attempt.seed, on_tokens=count, **sampling
            )
            if (reply := await engine.generate(request)).stop_reason == "error":
                await _check_alive(engine, request, job.name)
                raise TraceError("the engine gave up on the request")
            count(reply.generated_tokens)
            progress.replied(1, 0)
            done.add([_checked(attempt, request, reply)])
        except TraceError as error:
            log.warning("An attempt of %s failed: %s", one_line(job.name), error)
            failed[attempt.key] = Missing(str(error), too_long=False)
            failures.add([Failure(key=attempt.key, reason=str(error))])
        progress.trace_finished()

    try:
        log.info("Starting %s for %d attempts.", one_line(job.name), len(job.attempts))
        with logging_to(job.folder):
            await engine.start()
        with progress_bar("Generating", len(job.attempts), job.show_progress) as progress:
            each = engine.max_in_flight or job.settings.in_flight
            await map_bounded(write, job.attempts, each * engine.replicas)
    finally:
        await engine.close()
    return failed


async def _check_alive(engine: Engine, failed: Completion, name: str) -> None:
    simplest = replace(failed, tokens=failed.tokens[:1], max_tokens=1, on_tokens=None)
    if (await engine.generate(simplest)).stop_reason == "error":
        raise RgLocalError(
            f"The engine of {one_line(name)} gives up on even the simplest request. "
            "See its log, and restart it. The same command then resumes."
        )


def _checked(attempt: Attempt, request: Completion, reply: Reply) -> Generation:
    request.check(reply)
    return Generation(
        key=attempt.key,
        text=clean(reply.text),
        cut_off=reply.stop_reason == "length",
        prompt_tokens=reply.prompt_tokens,
        tokens=reply.generated_tokens,
    )
