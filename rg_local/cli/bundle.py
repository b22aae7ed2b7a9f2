"""`rg-local bundle`"""

import argparse
import logging
import os
import shlex
import tempfile
from pathlib import Path

from rg_local.cli.study import add_overrides, read_overrides
from rg_local.cluster.workload import Workload
from rg_local.config.offline import disable_telemetry
from rg_local.util.errors import RgLocalError

log = logging.getLogger(__name__)

HELP = "Gather the models, data and wheels that a config needs, for a machine with no network."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local bundle`."""
    add = parser.add_argument
    add("config", nargs="?", metavar="CONFIG", help="A config of study, analyze or probe.")
    add("--out", required=True, type=Path, metavar="BUNDLE", help="The folder to make or add to.")
    add("--dry-run", action="store_true", help="Show the size, and fetch nothing.")
    add("--input", action="append", default=[], help="Traces to take along: a path or hf:DATASET.")
    add(
        "--model",
        action="append",
        default=[],
        metavar="NAME[@REVISION]",
        help="One more model, such as that of a server. Both can be repeated.",
    )
    add = parser.add_argument_group("The wheels").add_argument
    add(
        "--platform",
        help="The cluster's, such as aarch64-manylinux_2_34. Default: x86_64-manylinux_2_31, or "
        "2_28 without vLLM.",
    )
    add("--python", metavar="X.Y", help="The cluster's Python. Default: this one's version.")
    add(
        "--vllm",
        action=argparse.BooleanOptionalAction,
        help="Whether to take vLLM. Default: if a model is vllm:MODEL or a server.",
    )
    add("--requirement", action="append", default=[], metavar="SPEC", help="One more package.")
    add("--constraint", action="append", default=[], type=Path, metavar="FILE", help="As for pip.")
    add("--find-links", action="append", default=[], metavar="PLACE", help="As for pip.")
    add_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    """Plan a bundle and print its size, then fetch it unless this is a dry run."""
    # Imported here, because they would slow the start of every other command.
    from rg_local.cluster.bundles.bundle import plan, start_manifest
    from rg_local.cluster.bundles.contents import Contents
    from rg_local.cluster.bundles.wheels import Sources

    disable_telemetry(fetching=True)
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    out, overrides = arguments.out.expanduser().absolute(), read_overrides(arguments)
    workload = Workload.load(arguments.config, overrides)
    contents, uses = (
        Contents(Path(arguments.config or ("probe" if workload.probing else "analyze")).stem),
        [],
    )
    if arguments.config or overrides:
        workload.require_named_judge()
        contents.add_workload(workload)
        uses = workload.uses()
    elif not (arguments.model or arguments.input or out.exists()):
        raise RgLocalError("Say what to bundle: a config, a preset, --judge, --target or --model.")
    for model in arguments.model:
        name, _, revision = (model, "", "") if Path(model).is_dir() else model.partition("@")
        contents.add_model(name, revision or None)
    contents.add_inputs(arguments.input, workload.settings.dataset_config, workload.settings.split)

    needs_vllm = any(use.on_vllm or use.is_served for use in uses)
    manifest = start_manifest(out, arguments.platform, arguments.python, arguments.vllm, needs_vllm)
    requirements = list(dict.fromkeys([*manifest.requirements, *arguments.requirement]))
    manifest = manifest.model_copy(update={"requirements": requirements})
    sources = Sources(arguments.find_links, arguments.constraint)
    with tempfile.TemporaryDirectory() as scratch:
        log.info("Finding the models, the data and the wheels.")
        planned = plan(out, manifest, contents, sources, Path(scratch))
        print(planned, flush=True)
        if arguments.dry_run:
            return 0
        planned.fetch()
    for source, path in contents.files.items():
        log.info("%s is %s in the bundle.", source, path)
    if contents.config is not None:
        log.info("The config to use there is %s.yaml.", contents.name)
    script = shlex.quote(f"{out.name}/install.py")
    log.info("Copy the folder to the cluster, and there run: python%s %s", manifest.python, script)
    return 0
