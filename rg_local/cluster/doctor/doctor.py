"""`doctor`: every check that applies to a workload. It loads no weights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rg_local.cluster.doctor import machine
from rg_local.cluster.doctor.check import Check, failed, ok
from rg_local.cluster.doctor.models import check_model, check_weights
from rg_local.cluster.workload import ModelUse, Workload
from rg_local.config.bundle_manifest import active_bundle
from rg_local.config.models import Target
from rg_local.config.offline import disable_telemetry
from rg_local.config.settings import EngineSettings
from rg_local.config.spec import ModelSpec
from rg_local.engines import gpus
from rg_local.engines.base import Branch, Completion
from rg_local.engines.choose import open_engine
from rg_local.engines.gpus import Card
from rg_local.engines.models import find_model
from rg_local.engines.prompting.prompts import Prompts
from rg_local.engines.prompting.session import check_new_replica, check_replicas
from rg_local.engines.vllm_local import vllm_installed
from rg_local.judges.auto import chosen_for
from rg_local.judges.base import SupportModel
from rg_local.probes.forcing import check_reply
from rg_local.studies import helper_models
from rg_local.studies.config import StudyConfig
from rg_local.studies.exemplars import ExemplarRequirements
from rg_local.studies.materials import gather_materials
from rg_local.studies.targets import TargetModel
from rg_local.util.concurrency import run_blocking
from rg_local.util.errors import RgLocalError, TraceError

QUESTION_TOKENS = 2048
"""The tokens allowed for the questions and short solutions of a prompt."""
BYTES_A_TOKEN, BYTES_A_GRAPH = 10, 50_000
"""Estimates of disk use. A text is stored twice, as a generation and as a trace."""
FAIL_FAST: dict[str, Any] = {"retries": 1, "timeout": 120}


def examine(
    workload: Workload, out: Path, assumed: Sequence[Card], checksums: bool
) -> Iterator[Check]:
    """Run every check that applies to a workload, and yield each result as it is ready.

    If `assumed` lists another machine's GPUs, models are checked against those and not ours.
    """
    try:
        bundle = active_bundle()
    except RgLocalError as error:
        yield failed("Bundle", error)
        return
    disable_telemetry()
    if bundle:
        yield machine.check_bundle(bundle, checksums)
    yield from machine.check_kernels()
    cards, found = (assumed, None) if assumed else machine.find_cards()
    yield found or ok("GPUs", f"Not checked. {len(cards)} of {cards[0].name} are assumed.")
    if workload.has_auto_judge:
        try:
            # Asked again if there are none, so that an unusable GPU fails as it would in a run.
            usable = cards or gpus.find_cards()
            workload = replace(workload, settings=chosen_for(usable, workload.settings))
        except RgLocalError as error:
            yield failed("Judge", error)
    yield from machine.check_versions(any(use.on_vllm for use in workload.uses()))
    if vllm_installed() and not machine.vllm_is_for_cpu():
        needed = max((use.gpus for use in workload.uses() if use.on_vllm), default=0)
        yield from (failed("GPUs", problem) for problem in gpus.vllm_problems(cards[:needed]))

    sizes: list[int] = []
    if workload.study:
        yield from _guarded("Problems", _check_problems(workload.study, sizes))
    for use in workload.uses():
        yield from _guarded(use.role.capitalize(), _check_use(use, workload, cards))
    for model in workload.support_models():
        yield from _guarded(model.role.capitalize(), _check_support_model(model))
    yield machine.check_disk(out, sum(sizes) or None)


def _guarded(name: str, checks: Iterator[Check]) -> Iterator[Check]:
    """Run checks, and report an error as a failed check. Our errors already name their fix."""
    try:
        yield from checks
    except (RgLocalError, TraceError, OSError) as error:
        yield failed(name, error)


def _check_support_model(model: SupportModel) -> Iterator[Check]:
    _, check = check_weights(model.role.capitalize(), find_model(model.name, model.revision))
    yield check


def _check_problems(study: StudyConfig, sizes: list[int]) -> Iterator[Check]:
    """Check the problems and exemplars, and add each target's worst-case disk use to `sizes`."""
    materials, attempts = gather_materials(study), 0
    for target in study.targets:
        conditions = study.conditions_of(target)
        ExemplarRequirements(conditions, materials).without_reasoning()
        count = len(conditions) * len(materials.problems) * study.repeats
        attempts += count
        sizes.append(count * (BYTES_A_TOKEN * study.sampling_of(target).max_tokens + BYTES_A_GRAPH))
    yield ok("Problems", f"{len(materials.problems):,}, which make {attempts:,} attempts.")


def _check_use(use: ModelUse, workload: Workload, cards: Sequence[Card]) -> Iterator[Check]:
    name, study, spec = use.role.capitalize(), workload.study, use.settings.spec
    if use.role == "judge":
        Prompts(workload.settings.prompts)
    if spec.is_auto:
        return  # No judge suits the machine, which an earlier check has said.
    if not spec.is_llm:
        if study:
            helper_models.check_judge(study, spec)
        yield ok(name, f"{spec}, which prompts no LLM and is not the paper's method.")
    elif urls := spec.urls:
        checks = [
            check for url in urls for check in _guarded(name, _check_server(use, url, workload))
        ]
        yield from checks
        if len(urls) > 1 and all(check.outcome == "ok" for check in checks):
            run_blocking(helper_models.identify(use.settings))  # Raises if the servers differ.
    else:
        longest = _longest(use.target, study) if use.target and study else None
        yield from check_model(use, cards, longest)
        # Without vLLM, the check of the versions has said all that there is to say.
        if use.on_vllm and not vllm_installed():
            return
        if use.target and study:
            run_blocking(_try_target(use.target, study))
        else:
            run_blocking(helper_models.identify(use.settings))


def _longest(target: Target, study: StudyConfig) -> int:
    """Estimate the longest context that a target can need, in tokens."""
    limit = study.sampling_of(target).max_tokens
    conditions = study.conditions_of(target)
    shots = [condition.shots for condition in conditions if condition.style == "explanatory"]
    return QUESTION_TOKENS + limit + max(shots, default=0) * (study.exemplar_max_tokens or limit)


def _check_server(use: ModelUse, url: str, workload: Workload) -> Iterator[Check]:
    name, spec, study = use.role.capitalize(), ModelSpec.parse(url), workload.study
    if use.target and study:
        run_blocking(_try_target(use.target.model_copy(update={"model": spec, **FAIL_FAST}), study))
    found = run_blocking(
        _try_server(replace(use.settings, spec=spec, **FAIL_FAST), use, workload.probes)
    )
    yield ok(name, f"{url} {found}")


async def _try_target(target: Target, study: StudyConfig) -> None:
    model = await TargetModel.open(target, study)
    try:
        await model.check()
    finally:
        await model.close()


async def _try_server(settings: EngineSettings, use: ModelUse, probes: bool) -> str:
    engine = await open_engine(settings)
    try:
        if use.target:
            tokens = (await engine.render("Hello", use.target.thinking)).tokens
            await engine.generate(Completion(tokens, 1, temperature=0, top_p=1, top_k=0, seed=0))
            if probes:
                branch = Branch(
                    tokens[:-1], tokens[-1:], max_tokens=1, scored=sorted({*tokens})[:3]
                )
                check_reply(branch, *await engine.continue_branches([branch]))
        else:
            await check_replicas(engine, settings, check_new_replica)
    except TraceError as error:
        raise RgLocalError(
            f"{settings.spec} failed a test request: {error}. See its log."
        ) from None
    finally:
        await engine.close()
    does = ("writes and probes" if probes else "writes") if use.target else "enforces constraints"
    return f"has {engine.identity.model} with a context of {engine.identity.context:,}, and {does}."
