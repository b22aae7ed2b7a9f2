"""`rg-local submit`"""

import argparse
import logging
import shlex
from pathlib import Path

from rg_local.cli import analyze, probe, study
from rg_local.cli.flags import read_settings
from rg_local.cli.report import add_no_report
from rg_local.cluster.workload import Workload
from rg_local.config.offline import disable_telemetry
from rg_local.config.probing import load_probe_config, with_options
from rg_local.pipeline.analyze import overlap_of
from rg_local.pipeline.probe import ProbeRequest
from rg_local.readers.sources import DATASET, check_input, source_name
from rg_local.results.run import Run, open_run
from rg_local.slurm.chain import Chain
from rg_local.slurm.settings import SlurmSettings, load_slurm
from rg_local.slurm.submission import Submission
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

HELP = "Run analyze, study or probe as Slurm job arrays. Submitting again resumes."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommands of `submit`, with their arguments."""
    commands = parser.add_subparsers(required=True, dest="work", metavar="analyze|study|probe")
    of_analysis = commands.add_parser("analyze", help=analyze.HELP, allow_abbrev=False)
    _add_slurm(of_analysis)
    analyze.add_work(of_analysis)
    of_study = commands.add_parser("study", help=study.HELP, allow_abbrev=False)
    _add_slurm(of_study)
    of_study.add_argument("config", metavar="CONFIG", help=study.CONFIG_HELP)
    of_study.add_argument("--out", required=True, type=Path, metavar="RUN", help="The run folder.")
    add_no_report(of_study)
    study.add_overrides(of_study)
    of_probing = commands.add_parser("probe", help=probe.HELP, allow_abbrev=False)
    _add_slurm(of_probing)
    probe.add_work(of_probing)


def _add_slurm(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Slurm (or the config's section `slurm`)").add_argument
    add("--dry-run", action="store_true", help="Print the scripts, and submit nothing.")
    for name, field in SlurmSettings.model_fields.items():
        several, text = name in ("sbatch", "setup"), str(field.description)
        if several:
            text += " Repeat it for several."
        if field.default:
            text += f" Default: {field.default}."
        add(
            "--" + name.replace("_", "-"),
            action="append" if several else "store",
            default=argparse.SUPPRESS,
            metavar="NAME=VALUE" if name == "sbatch" else "VALUE",
            help=text,
        )


def run(arguments: argparse.Namespace) -> int:
    """Submit the chain of Slurm jobs and print their ids, or print their scripts for a dry run."""
    disable_telemetry()
    folder = arguments.folder if arguments.work == "probe" else arguments.out
    if arguments.work == "probe":
        probed = open_run(folder, analysis=arguments.analysis)
        workload = _probing(arguments, probed)
    elif arguments.work == "study":
        workload = Workload.of_study(arguments.config, study.read_overrides(arguments))
    else:
        workload = Workload.of_analysis(arguments.config, read_settings(arguments))
    flags = {k: value for k, value in vars(arguments).items() if k in SlurmSettings.model_fields}
    if "sbatch" in flags:
        flags["sbatch"] = dict(option.partition("=")[::2] for option in flags["sbatch"])
    slurm, out = load_slurm(workload.slurm, flags), folder.expanduser().absolute()

    submission = Submission(workload, slurm, out)
    chain = Chain(workload, slurm, out, submission.config, report=not arguments.no_report)
    if workload.probing:
        jobs = chain.of_probing(probed.label)
    elif workload.study:
        jobs = chain.of_study(workload.study)
    else:
        counting = ["--include-truncated"] if arguments.include_truncated else []
        jobs = chain.of_analysis(_inputs(arguments, workload), arguments.name, counting)
    if arguments.dry_run:
        print("\n".join(submission.scripts(jobs)), end="")
        return 0
    ids = submission.submit(jobs)
    for job in jobs:
        size = f"tasks: {len(job.tasks()):<6}GPUs each: {job.gpus}"
        print(f"{job.name:<14}job {ids[job.name]:<10}{size}")
    log.info("To follow it: rg-local status %s", shlex.quote(str(folder)))
    log.info("To stop it: scancel %s", " ".join(ids.values()))
    return 0


def _probing(arguments: argparse.Namespace, run: Run) -> Workload:
    """Find each model's target now, since the jobs must ask for its GPUs."""
    config = load_probe_config(arguments.config, probe.read_overrides(arguments))
    writers = [job.writer for job in ProbeRequest(run, config).jobs()]
    targets = [with_options(writer.target, {"name": writer.model}) for writer in writers]
    return Workload.of_probing(arguments.config, config.model_copy(update={"target": targets}))


def _inputs(arguments: argparse.Namespace, workload: Workload) -> list[str]:
    if arguments.limit is not None and arguments.limit < 1:
        raise RgLocalError("The limit must be 1 or more.")
    found = []
    for given in arguments.inputs:
        check_input(given)
        if source_name(given, workload.settings) is None:
            raise RgLocalError("A job cannot read a pipe. Save the traces as a file.")
        found.append(
            given if given.startswith(DATASET) else str(Path(given).expanduser().absolute())
        )
    if arguments.limit:
        found.append(f"--limit={arguments.limit}")
    if (overlap := overlap_of(arguments.add, arguments.replace)) != "stop":
        found.append(f"--{overlap}")
    return found
