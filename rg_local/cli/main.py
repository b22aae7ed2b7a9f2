"""The `rg-local` command: picks the subcommand, and turns errors into messages and exit codes."""

import argparse
import asyncio
import gc
import importlib.metadata
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from tqdm import tqdm

from rg_local.cli import (
    analyze,
    bundle,
    calibrate,
    doctor,
    export,
    preview,
    probe,
    report,
    select,
    stats,
    status,
    study,
    submit,
)
from rg_local.util.errors import RgLocalError


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rg-local", description="Turn long chains of thought into graphs, and measure them."
    )
    parser.add_argument(
        "--version", action="version", version=importlib.metadata.version("rg-local")
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in {
        "analyze": analyze,
        "preview": preview,
        "status": status,
        "report": report,
        "export": export,
        "probe": probe,
        "study": study,
        "stats": stats,
        "select": select,
        "calibrate": calibrate,
        "bundle": bundle,
        "doctor": doctor,
        "submit": submit,
    }.items():
        # No abbreviations: one that works today would break when a flag is added.
        command = commands.add_parser(
            name, help=module.HELP, description=module.HELP, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(command=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit code.

    It is 0 for success, 1 if part of the work failed, 2 for an error, and 130 if interrupted.
    """
    arguments = _parser().parse_args(argv)
    # A large run's index is a million objects, which Python would otherwise scan again and again.
    gc.set_threshold(100_000)
    log, handler = logging.getLogger("rg_local"), _Messages()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A batch job's locale may be ASCII, and a table has dashes and models' names.
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    # A scheduler's SIGTERM gets the same orderly end as Ctrl-C.
    previous = signal.signal(signal.SIGTERM, _interrupt)
    try:
        code = int(arguments.command(arguments))
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. This keeps Python's last flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (RgLocalError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. Finished work is saved, and the same command resumes.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
        log.removeHandler(handler)


def _interrupt(number: int, frame: object) -> None:
    # Under Slurm, both Slurm and the task send SIGTERM. The second must not abort the clean-up.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler):
        # While a loop runs, this is asyncio's handler, which cancels the work.
        handler(signal.SIGINT, None)
        return
    # A background job ignores SIGINT, so it has no handler. Interrupt its loop between two tasks.
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        raise KeyboardInterrupt from None
    loop.call_soon_threadsafe(signal.default_int_handler, signal.SIGINT, None)
