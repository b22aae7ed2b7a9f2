"""Works out which model wrote each trace of a run, and what that model was given."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rg_local.config.models import Condition, Sampling, Target
from rg_local.config.probing import ProbeConfig, with_options
from rg_local.config.settings import ChatPrompt
from rg_local.engines.base import ModelIdentity
from rg_local.engines.models import is_same_name
from rg_local.engines.prompting.few_shot import write_prompt
from rg_local.engines.prompting.prompts import Prompts
from rg_local.probes.target import Exchange
from rg_local.readers.conversation import output_of, prompt_of
from rg_local.store.store import Store
from rg_local.store.study_records import Study, TargetRecord
from rg_local.traces.originals import Original
from rg_local.traces.problem import Problem
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError, TraceError, one_line

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyOrigin:
    """What a study recorded of the target that wrote some traces."""

    record: TargetRecord
    target: Target
    """With the study's sampling."""
    template: Path
    """The run's copy of problem.jinja."""

    @classmethod
    def of(cls, store: Store, model: str, trace_key: str) -> "StudyOrigin | None":
        """Find the latest study that generated a trace, if any did."""
        for study in reversed(store.studies()):
            if any(trace_key in store.trace_list(cell).traces for cell in study.cells.values()):
                place = [record.name for record in study.targets].index(model)
                template = store.folder / "prompts" / f"{study.prompt}.jinja"
                return cls(study.targets[place], _stored_target(study, place), template)
        return None

    def check(self, target: ModelIdentity) -> None:
        """Refuse another model than the study's, as when a server has been restarted with one."""
        writer = self.record.identity
        # A server knows no revision, and a folder's is not a hub's.
        has_other_weights = (
            writer.model == target.model
            and "server" not in (writer.engine, target.engine)
            and writer.revision != target.revision
        )
        if has_other_weights or not is_same_name(writer.model, target.model):
            names = (
                one_line(f"{m.model} ({m.revision or 'no revision'})") for m in (writer, target)
            )
            raise RgLocalError(
                "The study's traces were written by {}, and the target is {}. Give the model that "
                "wrote them, or --force if the two are the same.".format(*names)
            )


def _stored_target(study: Study, place: int) -> Target:
    targets, record = study.config["targets"], study.targets[place]
    assert isinstance(targets, list)
    target = Target.model_validate(targets[place])
    # The record spells out every default, so only a value that differs shows the target's own.
    own = target.sampling.model_dump(exclude_defaults=True) | {"max_tokens": record.max_tokens}
    sampling = record.sampling or Sampling.model_validate(study.config["sampling"]).model_copy(
        update=own
    )
    changes: dict[str, object] = {"sampling": sampling.model_dump()}
    if target.model.is_local and not (target.revision or "").strip():
        # The hub may have newer weights by now. A folder's revision is only a fingerprint.
        is_commit = re.fullmatch("[0-9a-f]{40}", record.identity.revision or "")
        changes |= {"revision": record.identity.revision} if is_commit else {}
    return with_options(target, changes)


@dataclass(frozen=True)
class TraceWriter:
    """One model of a run, with the target that stands for it and the traces to probe."""

    model: str
    target: Target
    originals: Mapping[str, tuple[str, int]]
    """By each trace's key: the key of its input row, and its place in that row."""
    study: StudyOrigin | None


class Exchanges:
    """Gives the prompt and the output of each of a writer's traces."""

    def __init__(self, store: Store, writer: TraceWriter, prompt: str) -> None:
        self._store, self._writer, self._prompt = store, writer, prompt
        self._prompts = writer.study and Prompts(problem=writer.study.template)

    def __call__(self, trace: Trace) -> Exchange:
        row_key, place = self._writer.originals[trace.key]
        original = self._store.originals.get(row_key)
        output = output_of(original, place)
        if (study := self._writer.study) and self._prompts and trace.tokens is not None:
            condition, exemplars = Condition.named(trace.condition or ""), study.record.exemplars
            # Of an exemplar that is this very problem, rewritten, only the record has the options.
            same = (e.problem for e in exemplars if e.problem.id == trace.problem_id)
            known = next((p for p in same if p.question == trace.question), None)
            problem = known or Problem(id=trace.problem_id, question=trace.question, answer="")
            counted = trace.metadata.get("prompt_tokens")
            prompt = write_prompt(self._prompts, problem, condition, exemplars)
            return Exchange(prompt, output, counted if isinstance(counted, int) else None)
        return Exchange(self._imported_prompt(trace, original), output)

    def _imported_prompt(self, trace: Trace, original: Original | None) -> ChatPrompt:
        if not (trace.question or (original and original.prompt)):
            raise TraceError("it has no question to give the model; analyze it with --problems")
        # The user's --system outranks a field of the row, which may mean something else.
        turns = prompt_of(trace, original, self._prompt, self._writer.target.system is None)
        return turns if turns[1:] else turns[0]["content"]


def find_writers(
    store: Store,
    given: Mapping[str, Target],
    traces: Mapping[str, Mapping[str, tuple[str, int]]],
    config: ProbeConfig,
    defaults: Mapping[str, object],
) -> list[TraceWriter]:
    """Give each model the target that the user has `given` for it, or else its study's.

    `traces` has the `TraceWriter.originals` of each model that wrote any of the chosen traces.
    `defaults` are keys of a target that the run suggests, such as the markers that it was read by.
    """
    writers, left_out = [], []
    for model, originals in traces.items():
        study = StudyOrigin.of(store, model, next(iter(originals)))
        if model in given:
            own = given[model].model_dump(exclude_unset=True)
            # Another engine may run a study's model, but what the model is shown stays the same.
            base = study.target.model_dump(include=_AS_IN_THE_STUDY) if study else defaults
            target = with_options(Target.model_validate({"model": own["model"], **base}), own)
        elif study and not config.target:
            target = study.target
        else:
            left_out.append(model)
            continue
        writers.append(
            TraceWriter(model, with_options(target, config.target_options), originals, study)
        )
    if left_out and not writers:
        raise RgLocalError(
            f"Name the model that wrote the traces of {_listed(left_out)}, as in "
            "--target vllm:Qwen/Qwen3-8B or "
            "--target http://HOST:PORT/v1."
        )
    if left_out:
        log.warning("No target is given for %s, whose traces are left out.", _listed(left_out))
    return writers


_AS_IN_THE_STUDY = {"thinking", "system", "template_args", "think_start", "think_end", "sampling"}


def match_targets(
    models: Sequence[str], chosen: Sequence[str], targets: Sequence[Target]
) -> dict[str, Target]:
    """Pair each target with the one model of its name. A guess could probe with the wrong model.

    `models` are all of the run's, and `chosen` those whose traces pass the conditions.
    """
    others = {*models} - {*chosen}
    names_another = any(is_same_name(model, t.model.name) for model in others for t in targets)
    if len(chosen) == len(targets) == 1 and not (targets[0].name or names_another):
        return {chosen[0]: targets[0]}
    matched: dict[str, Target] = {}
    for target in targets:
        alike = [model for model in models if is_same_name(model, target.model.name)]
        found = [model for model in models if model == target.name] if target.name else alike
        if len(found) != 1 or found[0] in matched:
            raise RgLocalError(
                f"It is not clear which traces {one_line(target.name or target.model)} wrote. The "
                f"run's traces are by {_listed(models)}. Give one target for a model, as in "
                f'--target "{one_line(models[0])}={target.model}", or choose one model with '
                f'--where "model={one_line(models[0])}".'
            )
        matched[found[0]] = target
    return matched


def _listed(models: Sequence[str]) -> str:
    return one_line(", ".join(models))
