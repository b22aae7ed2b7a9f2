"""The jobs of a workload, and which waits for which. It knows nothing of sbatch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rg_local.cluster.workload import ModelUse, Workload
from rg_local.slurm.settings import SlurmSettings
from rg_local.studies.config import StudyConfig
from rg_local.studies.materials import gather_materials
from rg_local.util.errors import RgLocalError

Command = list[str]
"""The arguments of one call of rg-local."""


@dataclass(frozen=True)
class SlurmJob:
    """One Slurm job or job array, with the names of the jobs that it waits for."""

    name: str
    commands: list[Command]
    """The commands that each task runs, in order."""
    gpus: int = 0
    shards: int | None = None
    after: Sequence[str] = ()

    def tasks(self) -> list[list[Command]]:
        """Return each task's commands, with its own --shard flag if the job is an array."""
        if self.shards is None:
            return [self.commands]
        shards = (f"--shard={index}/{self.shards}" for index in range(self.shards))
        return [[[*command, shard] for command in self.commands] for shard in shards]


@dataclass(frozen=True)
class Chain:
    """Plans the jobs of a workload and the dependencies between them."""

    workload: Workload
    slurm: SlurmSettings
    out: Path
    config: Path
    report: bool

    def of_analysis(self, work: Command, name: str | None, counting: Command) -> list[SlurmJob]:
        """Plan an array that analyses, and then any report.

        `work` holds the inputs of `analyze`, and `counting` the flags for the report.
        """
        command = ["analyze", *work, f"--out={self.out}", f"--config={self.config}", "--no-report"]
        if name:
            command.append(f"--name={name}")
        gpus = self._gpus([self.workload.use("judge")])
        judge = SlurmJob("analyze", [command], gpus, self.slurm.shards)
        last = SlurmJob(
            "report", [self._read_command("report", name) + counting], after=[judge.name]
        )
        return [judge, last] if self.report else [judge]

    def of_probing(self, analysis: str) -> list[SlurmJob]:
        """Plan an array that probes, each task with every target in turn, and then any report."""
        command = [*self._read_command("probe", analysis), f"--config={self.config}", "--no-report"]
        probe = SlurmJob("probe", [command], self._gpus(self.workload.uses()), self.slurm.shards)
        last = SlurmJob("report", [self._read_command("report", analysis)], after=[probe.name])
        return [probe, last] if self.report else [probe]

    def of_study(self, study: StudyConfig) -> list[SlurmJob]:
        """Plan a study's jobs: prepare, generate for each target, judge, probe, and report."""
        use, shards = self.workload.use, self.slurm.shards
        command = ["study", str(self.config), f"--out={self.out}", "--no-report"]
        preparing = self._preparing(study)
        prepare = SlurmJob("prepare", [[*command, "--stage=prepare"]], self._gpus(preparing))
        generate = [
            SlurmJob(
                f"generate-{place}",
                [[*command, "--stage=generate", f"--only-target={place}"]],
                self._gpus([use(f"target {place}")]),
                shards,
                after=[prepare.name],
            )
            for place in range(len(study.targets))
        ]
        gpus, after = self._gpus([use("judge"), use("grader")]), [job.name for job in generate]
        judge = SlurmJob("judge", [[*command, "--stage=judge"]], gpus, shards, after)
        probe = [
            SlurmJob(
                f"probe-{place}",
                [[*command, "--stage=probe", f"--only-target={place}"]],
                job.gpus,
                shards,
                after=[judge.name],
            )
            for place, job in enumerate(generate if study.probe else [])
        ]
        last = [self._read_command("stats", study.name)]
        if self.report:
            last.append(self._read_command("report", study.name))
        report = SlurmJob("report", last, after=[job.name for job in probe or [judge]])
        return [prepare, *generate, judge, *probe, report]

    def _read_command(self, command: str, name: str | None) -> Command:
        """Build a command that reads the finished run, such as `stats` or `report`."""
        arguments = [command, str(self.out)]
        if name:
            arguments.append(f"--analysis={name}")
        return arguments

    def _preparing(self, study: StudyConfig) -> list[ModelUse]:
        """List the models that rewriting the questions and choosing the exemplars may load."""
        materials, roles = gather_materials(study), []
        if any(problem.wrong_options for problem in [*materials.problems, *materials.pool]):
            roles.append("rewriter")
        for place, target in enumerate(study.targets):
            if any(condition.style == "explanatory" for condition in study.conditions_of(target)):
                roles += ["grader"] if materials.borrowed else ["grader", f"target {place}"]
        return [self.workload.use(role) for role in roles]

    def _gpus(self, uses: Sequence[ModelUse]) -> int:
        needed, given = max((use.gpus for use in uses), default=0), self.slurm.gpus
        if given and given < needed:
            raise RgLocalError(
                f"A model's engine arguments call for {needed} GPUs, and --gpus gives {given}. "
                "Leave --gpus out, and each stage asks for its own."
            )
        # A judge's sentence encoder can use a GPU even if the judge is a server.
        runs_a_model = needed or any(use.role == "judge" for use in uses)
        return given if given is not None and runs_a_model else needed
