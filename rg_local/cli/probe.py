"""`rg-local probe`"""

import argparse
import logging
import shlex
from pathlib import Path
from typing import Any

from rg_local.cli.flags import add_shard, add_where
from rg_local.cli.report import add_no_report, closing_report
from rg_local.cli.target_flags import add_target_options, flag_of, named_target, read_target_options
from rg_local.config.probing import ProbeConfig, load_probe_config
from rg_local.pipeline.probe import ProbeRequest, summarize
from rg_local.results.run import open_run
from rg_local.util.concurrency import run_blocking

log = logging.getLogger(__name__)

HELP = "Ask the model that wrote the traces when it had its answer, and which step lost it."

_OWN = ("limit", "rollouts", "every", "seed", "prompt", "prompts")
_SAMPLING = {
    "temperature": "Default: the study's, or 0.6.",
    "top_p": "Default: the study's, or 0.95.",
    "top_k": "Default: the study's, or 0 for no limit.",
    "max_tokens": "Of the whole output. Default: the study's, or twice the thinking plus 2048.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local probe`."""
    add_work(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="Give the cost, and show what the model is given."
    )
    add_shard(parser)


def add_work(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments that `probe` shares with `submit probe`."""
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN", help="The run folder.")
    add(
        "--target",
        action="append",
        type=named_target,
        metavar="[NAME=]SPEC",
        help="The model that wrote the traces: vllm:MODEL, http://HOST:PORT/v1 or hf:MODEL. Repeat "
        "it for a run of several, with each one's NAME in the run. A study's run needs none.",
    )
    add_where(parser)
    for name in _OWN:
        field = ProbeConfig.model_fields[name]
        default = f" Default: {field.default}." if isinstance(field.default, int) else ""
        add(f"--{name}", metavar="VALUE", help=f"{field.description}{default}")
    add(
        "--force",
        action="store_const",
        const=True,
        help=ProbeConfig.model_fields["force"].description,
    )
    add("--analysis", metavar="NAME", help="The analysis whose steps to use. Default: the latest.")
    add("--config", type=Path, metavar="FILE", help="Settings in YAML or TOML. Flags outrank it.")
    add_no_report(parser)

    add_target_options(parser)
    add = parser.add_argument_group("The sampling of rollouts").add_argument
    for name, text in _SAMPLING.items():
        add(flag_of(name), metavar="VALUE", help=text)


def read_overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that the flags of `add_work` give."""
    given = {name: value for name, value in vars(arguments).items() if value not in (None, [])}
    names = given.keys() & {"target", "where", "force", *_OWN}
    values = {name: given[name] for name in names} | read_target_options(arguments)
    if sampling := {name: given[name] for name in given.keys() & _SAMPLING}:
        values["sampling"] = sampling
    return values


def run(arguments: argparse.Namespace) -> int:
    """Probe a run, say what the probes show, and write the report. Returns 1 if any work failed."""
    config = load_probe_config(arguments.config, read_overrides(arguments))
    request = ProbeRequest(
        open_run(arguments.folder, analysis=arguments.analysis), config, arguments.shard
    )
    if arguments.dry_run:
        print(run_blocking(request.describe()))
        return 0
    probed, failures = run_blocking(request.carry_out())
    print("\n".join(summarize(probed)), flush=True)
    folder = shlex.quote(str(arguments.folder))
    # A shard writes no report, since the other shards are still adding to the run.
    if arguments.shard and arguments.shard[1] > 1:
        log.info("When all shards are done: rg-local report %s", folder)
    elif not arguments.no_report:
        closing_report(probed)
    if failures:
        log.info("`rg-local status %s` gives the failures. The same command retries them.", folder)
    log.info("For what stopping early would save: rg-local stats %s", folder)
    return 1 if failures else 0
