"""Keeps vLLM's messages in a file, and finds in them why its engine died."""

import contextlib
import logging
import os
import re
import secrets
import sys
import tempfile
import types
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from rg_local.util.errors import one_line
from rg_local.util.files import writing

_folder: ContextVar[Path | None] = ContextVar("log_folder", default=None)

_ERROR = re.compile(r"(?:^|[\])] )((?:\w+\.)*\w*(?:Error|Exception)(?:: .+|$))")
_NOT_AN_ERROR = re.compile(r"\b(?:DEBUG|INFO|WARNING) \d\d-\d\d ")
# These only say that another process has failed.
_FOLLOW_ON_ERROR = re.compile(
    r"[Ee]ngine ?[Cc]ore initialization failed|WorkerProc initialization failed|EngineDeadError"
    r"|Executor failed|RuntimeError: cancelled"
)
_HAS_STARTED = "rg-local: the engine has started."


@contextlib.contextmanager
def logging_to(run: Path | None) -> Iterator[None]:
    """Have the engines that start in this block keep their logs in a run folder."""
    token = _folder.set(run and run / "logs")
    try:
        yield
    finally:
        _folder.reset(token)


class VllmLog:
    """The log of one engine. With no run folder it is a temporary file, kept only after a fault."""

    def __init__(self) -> None:
        folder = _folder.get()
        self._is_kept = folder is not None
        name = f"vllm-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}.log"
        self.path = (folder or Path(tempfile.gettempdir())) / name
        with writing(self.path):
            self.path.touch(0o666 if folder else 0o600, exist_ok=False)
        self._handler = logging.FileHandler(self.path, encoding="utf-8", delay=True)
        self._replaced: list[logging.Handler] = []

    @contextlib.contextmanager
    def capturing_children(self) -> Iterator[None]:
        """Send to the log all that this block prints, and all that its child processes ever do.

        It also hides `__main__`. A spawned child imports that, which would call `analyze` anew
        in a script with no main guard.
        """
        main, saved = sys.modules["__main__"], {number: os.dup(number) for number in (1, 2)}
        sys.modules["__main__"] = types.ModuleType("__main__")
        _flush()
        with self.path.open("ab") as file:
            for number in saved:
                os.dup2(file.fileno(), number)
        try:
            yield
        finally:
            _flush()
            for number, copy in saved.items():
                os.dup2(copy, number)
                os.close(copy)
            sys.modules["__main__"] = main
            self._take_over_logger()

    def _take_over_logger(self) -> None:
        """Send vLLM's later messages in this process to the log. Starting it resets its logger."""
        logger = logging.getLogger("vllm")
        if logger.handlers != [self._handler]:
            self._replaced = logger.handlers
        for handler in self._replaced:
            self._handler.setFormatter(handler.formatter)
        logger.handlers = [self._handler]

    def mark_started(self) -> None:
        """Note in the log that the start has succeeded."""
        with self.path.open("a", encoding="utf-8") as file:
            print(_HAS_STARTED, file=file)

    def explain(self, error: BaseException) -> str:
        """Say why the engine failed, and where to read more."""
        self._is_kept = True
        own = f"{type(error).__name__}: {error}"
        cause = (
            cause_in(self.path.read_text("utf-8", "replace"))
            if _FOLLOW_ON_ERROR.search(own)
            else own
        )
        shown = (
            one_line(cause, 1000) if cause else "It gave no reason, as when a process is killed."
        )
        return f"{shown}\nIts log is {self.path}"

    def close(self) -> None:
        """Stop writing, and give vLLM's logger its own handlers back."""
        logger = logging.getLogger("vllm")
        if self._handler in logger.handlers:
            logger.handlers = self._replaced
        self._handler.close()
        if not self._is_kept:
            self.path.unlink(missing_ok=True)


def cause_in(log: str) -> str | None:
    """Return the last exception in a log that does not just report another process's failure."""
    for line in reversed(log.splitlines()):
        if _HAS_STARTED in line:  # What it got over while starting did not kill it later.
            break
        found = _ERROR.search(line)
        if found and not _NOT_AN_ERROR.search(line) and not _FOLLOW_ON_ERROR.search(line):
            return found[1]
    return None


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
