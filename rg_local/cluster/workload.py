"""What `analyze`, `study` or `probe` will use, for the commands that prepare for one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rg_local.config.models import Target
from rg_local.config.probing import ProbeConfig, load_probe_config, with_options
from rg_local.config.settings import SLURM, EngineSettings, Settings, load_settings, read_config
from rg_local.judges.base import SupportModel
from rg_local.judges.choose import JUDGES
from rg_local.studies.config import StudyConfig
from rg_local.studies.loading import load_config, read_values
from rg_local.util.errors import RgLocalError


@dataclass(frozen=True)
class ModelUse:
    """One model in one role: a target, the rewriter, the grader or the judge."""

    role: str
    settings: EngineSettings
    target: Target | None = None

    @property
    def is_served(self) -> bool:
        """Whether it runs on the user's own servers."""
        return bool(self.settings.spec.urls)

    @property
    def model(self) -> str | None:
        """Its hub name or folder, if it is an LLM that is loaded in process."""
        return self.settings.spec.name if self.settings.spec.is_local else None

    @property
    def on_vllm(self) -> bool:
        """Whether it is loaded in process by vLLM."""
        return self.settings.spec.kind == "vllm"

    def parallel(self, kind: str) -> int:
        """Return the model's "tensor", "pipeline" or "data" parallel size."""
        size = self.settings.engine_args.get(f"{kind}_parallel_size", 1)
        if not isinstance(size, int) or size < 1:
            raise RgLocalError(f"{kind}_parallel_size must be 1 or more, not {size!r}.")
        return size

    @property
    def gpus(self) -> int:
        """The number of GPUs that its engine arguments call for, or 0 if it is no local LLM."""
        return math.prod(map(self.parallel, ("tensor", "pipeline", "data"))) if self.model else 0


@dataclass(frozen=True)
class Workload:
    """An analysis, a study or a call of `probe`, seen as the models and resources that it needs."""

    settings: Settings
    """The analysis's settings, which name the judge."""
    study: StudyConfig | None
    slurm: Any
    """The config's `slurm` section, not yet validated."""
    probing: ProbeConfig | None = None
    """If it is given, the workload has only its targets, and no judge."""

    @classmethod
    def of_analysis(cls, config: Path | None, settings: Settings) -> Self:
        """Build the workload of `analyze`. The config is read only for its `slurm` section."""
        return cls(settings, None, read_config(config).get(SLURM) if config else None)

    @classmethod
    def of_study(cls, given: str, overrides: Mapping[str, Any]) -> Self:
        """Build the workload of a study's config file or preset."""
        study = load_config(given, overrides)
        return cls(study.judge_settings(), study, read_values(given).get(SLURM))

    @classmethod
    def of_probing(cls, config: Path | None, probing: ProbeConfig) -> Self:
        """Build the workload of `probe`. The config is read only for its `slurm` section."""
        return cls(Settings(), None, read_config(config).get(SLURM) if config else None, probing)

    @classmethod
    def load(cls, given: str | None, overrides: Mapping[str, Any]) -> Self:
        """Read a config of any kind, and tell its kind by its keys. --target alone is probing."""
        path = Path(given).expanduser() if given else None
        is_file = path is not None and path.is_file()
        keys = read_config(path).keys() if path and is_file else set()
        if given and (not is_file or keys & {"dataset", "targets", "extends"}):
            return cls.of_study(given, overrides)
        if "target" in keys or (not given and overrides.keys() == {"targets"}):
            targets = {"target": overrides["targets"]} if "targets" in overrides else {}
            if others := overrides.keys() - {"targets"}:
                raise RgLocalError(f"`{min(others)}` has no use beside a config of `probe`.")
            return cls.of_probing(path, load_probe_config(path, targets))
        if others := overrides.keys() - {"judge"}:
            raise RgLocalError(f"`{min(others)}` is for a study. Give the study's config too.")
        return cls.of_analysis(path, load_settings(path, overrides))

    def support_models(self) -> list[SupportModel]:
        """The small models that the judge loads itself, such as a sentence encoder."""
        return (
            [] if self.probing else JUDGES[self.settings.judge.kind].support_models(self.settings)
        )

    def uses(self) -> list[ModelUse]:
        """List every model with its role: the targets, the helpers, and last the judge."""
        if probing := self.probing:
            return _target_uses([with_options(t, probing.target_options) for t in probing.target])
        uses = []
        if study := self.study:
            uses += _target_uses(study.targets)
            helpers = {"rewriter": study.rewriter, "grader": study.grader}
            for role, helper in helpers.items():
                if helper:
                    uses.append(ModelUse(role, study.engine_settings_of(helper)))
        return [*uses, ModelUse("judge", self.settings.engine_settings())]

    def use(self, role: str) -> ModelUse:
        """Return the model in a role. The judge stands in for a helper that is not configured."""
        return next((use for use in self.uses() if use.role == role), self.uses()[-1])

    @property
    def has_auto_judge(self) -> bool:
        """Whether its judge is still to be chosen by a machine's GPU."""
        return self.settings.judge.is_auto and not self.probing

    @property
    def probes(self) -> bool:
        """Whether its targets are to probe."""
        return bool(self.probing or (self.study and self.study.probe))

    def require_named_judge(self) -> None:
        """Refuse the judge `auto`, which would be chosen by the GPU of the wrong machine."""
        if self.has_auto_judge:
            raise RgLocalError(
                "`auto` chooses a judge by this machine's GPU, which is not the cluster's. Name "
                "one, such as --judge vllm:Qwen/Qwen3-32B-FP8 for 80 GB cards, or "
                "--judge attention."
            )

    def values(self) -> dict[str, Any]:
        """Return the values of a config that reproduces this workload."""
        config = self.probing or self.study or self.settings
        return config.model_dump(mode="json", exclude_unset=True)


def _target_uses(targets: Sequence[Target]) -> list[ModelUse]:
    return [ModelUse(f"target {i}", t.engine_settings(), t) for i, t in enumerate(targets)]
