"""Hands a chain of jobs to Slurm, through submitit."""

import logging
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rg_local.cluster.workload import Workload
from rg_local.engines.models import find_model
from rg_local.engines.vllm_local import INSTALL_HINT, vllm_installed
from rg_local.slurm.chain import SlurmJob
from rg_local.slurm.logs import FOLDER
from rg_local.slurm.settings import SlurmSettings
from rg_local.slurm.task import Task
from rg_local.store.store import Store
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import replacing, yaml_text
from rg_local.util.secrets import without_secrets

log = logging.getLogger(__name__)

CPUS_A_GPU, GIB_A_GPU = 4, 32


class Submission:
    """One call of `submit`, with a folder in the run for its config and its logs."""

    def __init__(self, workload: Workload, slurm: SlurmSettings, out: Path) -> None:
        try:
            import submitit
        except ImportError:
            raise RgLocalError(
                "`submit` needs submitit. Install it with `pip install '.[slurm]'` in the rg-local "
                "checkout."
            ) from None
        if any(mark in str(out) for mark in "%\\\n\r\"'"):
            raise RgLocalError("Slurm cannot log to a path with %, \\ or quotes. Change --out.")
        workload.require_named_judge()
        self._submitit, self._workload, self._slurm, self._out = submitit, workload, slurm, out
        self.folder = out / FOLDER / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
        self.config = self.folder / "config.yaml"
        """The tasks read this copy, so that editing the original cannot split a waiting run."""

    def _check_models(self) -> None:
        """Check for every model and its engine now, and not after hours in the queue."""
        for model in self._workload.support_models():
            find_model(model.name, model.revision)
        for use in self._workload.uses():
            # The tasks run in this very environment.
            if use.on_vllm and not vllm_installed():
                raise RgLocalError(f"The {use.role} needs vLLM, which is missing. {INSTALL_HINT}.")
            if use.model:
                find_model(use.model, use.settings.wanted_revision)
            elif re.search(r"//(127\.|localhost|\[::1\])", use.settings.spec.text):
                log.warning("The %s is on loopback, so each task's node must serve it.", use.role)

    def scripts(self, jobs: Sequence[SlurmJob]) -> Iterator[str]:
        """Yield each job's sbatch script, with names in place of the ids of earlier jobs."""
        for job in jobs:
            executor = self._executor(job, {name: name.upper() for name in job.after})
            if len(job.tasks()) > 1:
                executor.parameters["map_count"] = len(job.tasks())
            yield executor._make_submission_file_text(executor._submitit_command_str, "")

    def submit(self, jobs: Sequence[SlurmJob]) -> dict[str, str]:
        """Submit all of the jobs or none, and return their Slurm ids by name."""
        if not shutil.which("sbatch"):
            raise RgLocalError(
                "There is no sbatch here. Run this on a login node, see the scripts with "
                "--dry-run, or start `--shard I/N` yourself."
            )
        self._check_models()
        Store.create(self._out)
        values = self._workload.values()
        if (kept := without_secrets(values)) != values:
            log.warning("Keys in the config are not passed on. Export HF_TOKEN or VLLM_API_KEY.")
        with replacing(self.config) as file:
            file.write(yaml_text(kept).encode())
        ids: dict[str, str] = {}
        try:
            with _outside_any_job():
                for job in jobs:
                    tasks = self._executor(job, ids).submit_array(list(map(Task, job.tasks())))
                    ids[job.name] = tasks[0].job_id.partition("_")[0]
        except BaseException as error:
            if ids:
                subprocess.run(["scancel", *ids.values()])
            shutil.rmtree(self.folder, ignore_errors=True)
            if not isinstance(error, self._submitit.core.utils.FailedJobError):
                raise
            raise RgLocalError(
                f"Slurm refused the job `{jobs[len(ids)].name}`, so nothing is submitted: "
                f"{one_line(error)}\n--dry-run shows what it asks for. For the jobs that need no "
                "GPU, there is --cpu-partition."
            ) from None
        return ids

    def _executor(self, job: SlurmJob, ids: Mapping[str, str]) -> Any:
        class Anywhere(self._submitit.SlurmExecutor):  # type: ignore[name-defined,misc]
            @classmethod
            def affinity(cls) -> int:
                return 2  # submitit would refuse a machine without Slurm, even for a dry run.

        slurm = self._slurm
        options: dict[str, Any] = {name: value or True for name, value in slurm.sbatch.items()}
        options["requeue"] = True
        if job.after:
            # Without kill-on-invalid-dep, jobs would wait for ever behind one that failed.
            options["dependency"] = ":".join(["afterok", *(ids[name] for name in job.after)])
            options["kill-on-invalid-dep"] = "yes"
        cpus = slurm.cpus or CPUS_A_GPU * job.gpus or None
        own_memory = any(name.startswith("mem-per") for name in options)
        shard = f" --shard=I/{job.shards}" if job.shards else ""
        notes = [f"# Runs: rg-local {one_line(shlex.join(c), 2000)}{shard}" for c in job.commands]
        executor = Anywhere(self.folder / job.name, max_num_timeout=slurm.max_timeouts)
        executor.update_parameters(
            job_name=f"rg-local-{job.name}",
            partition=(None if job.gpus else slurm.cpu_partition) or slurm.partition,
            account=slurm.account,
            time=slurm.time,
            gres=":".join(filter(None, ["gpu", slurm.gpu_type, str(job.gpus)]))
            if job.gpus
            else None,
            ntasks_per_node=1,
            cpus_per_task=cpus,
            mem=slurm.mem or (f"{GIB_A_GPU * job.gpus}G" if job.gpus and not own_memory else None),
            array_parallelism=job.shards or 1,
            stderr_to_stdout=True,
            wckey=None,
            additional_parameters=options,
            setup=[*notes, *slurm.setup],
            # Since Slurm 22.05, srun does not take this from sbatch.
            srun_args=[f"--cpus-per-task={cpus}"] if cpus else [],
        )
        return executor


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """Hide an enclosing job's Slurm variables, or our `srun` would inherit its resources.

    submitit's clean_env would also remove SLURM_CONF, by which sbatch finds the cluster.
    """
    names = [name for name in os.environ if re.match(r"(SLURMD?|SRUN)_(?!CONF|JWT)", name)]
    hidden = {name: os.environ.pop(name) for name in names} if "SLURM_JOB_ID" in os.environ else {}
    try:
        yield
    finally:
        os.environ.update(hidden)
