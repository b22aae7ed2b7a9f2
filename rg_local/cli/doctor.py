"""`rg-local doctor`"""

import argparse
import json
from pathlib import Path

from rg_local.cli.study import add_overrides, read_overrides
from rg_local.cluster.workload import Workload
from rg_local.util.errors import RgLocalError, printable

HELP = "Check the GPUs, models, versions, bundle, disk and servers that a config needs."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `rg-local doctor`."""
    add = parser.add_argument
    add("config", nargs="?", metavar="CONFIG", help="A config of study, analyze or probe.")
    add("--out", type=Path, default=Path(), metavar="RUN", help="Where the run will be written.")
    add("--gpu-memory", type=float, metavar="GIB", help="Assume such cards, as on a login node.")
    add("--gpus", type=int, metavar="N", help="With --gpu-memory, how many a node has. Default: 8.")
    add("--checksums", action="store_true", help="Read all of the bundle, not only its sizes.")
    add("--json", action="store_true", help="Print one JSON object.")
    add_overrides(parser)


def run(arguments: argparse.Namespace) -> int:
    """Run the checks and print their results. Returns 1 if any failed."""
    # Imported here, because they would slow the start of every other command.
    from rg_local.cluster.doctor.doctor import examine
    from rg_local.engines.gpus import Card

    memory = arguments.gpu_memory
    count = 8 if arguments.gpus is None else arguments.gpus
    describes_node = memory is not None or arguments.gpus is not None
    if describes_node and not (memory and memory > 0 and count > 0):
        raise RgLocalError(
            "Describe a node with numbers above 0, such as --gpu-memory 80 --gpus 4."
        )
    assumed = [Card(f"{memory:g} GiB", memory * 2**30)] * count if memory else []
    workload = Workload.load(arguments.config, read_overrides(arguments))
    checks = []
    for check in examine(
        workload, arguments.out.expanduser().absolute(), assumed, arguments.checksums
    ):
        checks.append(check)
        if not arguments.json:
            detail = printable(check.detail).replace("\n", "\n" + " " * 19)
            print(f"{check.outcome:<9}{check.name:<10}{detail}", flush=True)
    passed = all(check.outcome != "failed" for check in checks)
    if arguments.json:
        print(json.dumps({"passed": passed, "checks": [check.model_dump() for check in checks]}))
    return 0 if passed else 1
