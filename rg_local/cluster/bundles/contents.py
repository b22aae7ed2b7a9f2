"""What a workload needs in a bundle, and its config with the paths that it has there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rg_local.cluster.workload import Workload
from rg_local.config.settings import SLURM
from rg_local.readers.sources import DATASET, STDIN, check_input
from rg_local.studies.config import StudyConfig
from rg_local.studies.loading import with_paths
from rg_local.studies.problems.sources import KNOWN, Source, resolve
from rg_local.util.errors import RgLocalError
from rg_local.util.secrets import without_secrets


@dataclass
class Contents:
    """Collects the models, datasets and local files that are to go into a bundle."""

    name: str
    """The config's name. Its files get their own folder, so that no other config replaces them."""
    models: list[tuple[str, str | None]] = field(default_factory=list)
    datasets: list[tuple[str, str | None, str | None]] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)
    config: dict[str, Any] | None = None

    def add_model(self, name: str, revision: str | None) -> None:
        """Add a hub model, or a local model folder as files."""
        if Path(name).expanduser().is_dir():
            self._file(name)
        elif (name, revision) not in self.models:
            self.models.append((name, revision))

    def add_inputs(self, inputs: Sequence[str], config: str | None, split: str | None) -> None:
        """Add inputs, each a path or hf:DATASET. `config` and `split` apply to the datasets."""
        for given in inputs:
            if given == STDIN:
                raise RgLocalError("Standard input cannot be bundled. Save it as a file.")
            if not given.startswith(DATASET):
                self._file(given)
                continue
            dataset = given.removeprefix(DATASET), config, split
            if dataset not in self.datasets:
                self.datasets.append(dataset)

    def add_workload(self, workload: Workload) -> None:
        """Add all that a workload uses, and rewrite its config with the bundle's paths."""
        for use in workload.uses():
            if use.model:
                self.add_model(use.model, use.settings.wanted_revision)
            if (tokenizer := use.settings.engine_args.get("tokenizer")) and use.model:
                self.add_model(str(tokenizer), None)
        for model in workload.support_models():
            self.add_model(model.name, model.revision)
        values = without_secrets(workload.values())
        if workload.study:
            for source in map(resolve, _sources(workload.study)):
                self.add_inputs([source.source], source.dataset_config, source.split)
            self.config = with_paths(values, self._file, self._model_folder)
        elif workload.probing:
            # `with_paths` knows a study's names for these.
            own = {"targets": values["target"], "analysis": values}
            moved = with_paths(own, self._file, self._model_folder)
            self.config = moved["analysis"] | {"target": moved["targets"]}
        else:
            # Arrange the settings like a study's config, which is what `with_paths` takes.
            moved = with_paths(
                {"judge": values["judge"], "analysis": values}, self._file, self._model_folder
            )
            self.config = moved["analysis"] | {"judge": moved["judge"]}
        if workload.slurm:
            self.config[SLURM] = workload.slurm

    def _model_folder(self, name: str) -> str:
        return self._file(name) if Path(name).expanduser().is_dir() else name

    def _file(self, given: str) -> str:
        """Add a local path, and return its path in the bundle.

        It keeps its file name, which can be the model name of its traces.
        """
        check_input(given)
        path = Path(given).expanduser().absolute()
        path = path.resolve() if path.name in ("", "..") else path
        if path not in self.files:
            clash = any(other.name.lower() == path.name.lower() for other in self.files)
            subfolder = f"{len(self.files)}/" if clash else ""
            self.files[path] = f"{self.name}-files/{subfolder}{path.name}"
        return f"./{self.files[path]}"


def _sources(study: StudyConfig) -> list[Source]:
    sources = [study.dataset, *filter(None, [study.exemplars])]
    if study.borrowed_traces:
        sources.append(Source(source=study.borrowed_traces))
    elif not study.exemplars and (known := KNOWN.get(study.dataset.source)) and known.exemplars:
        sources.append(Source(source=known.exemplars))
    return sources
