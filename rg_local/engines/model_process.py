"""Runs each local model in a process of its own, whose exit frees all of its GPU memory.

`multiprocessing` is not used, because it would run a user's script again in the child.
"""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine
from multiprocessing.connection import Connection, Pipe
from typing import Any, ParamSpec, TypeVar, cast

from rg_local.config.spec import ModelSpec
from rg_local.util.errors import RgLocalError

P = ParamSpec("P")
T = TypeVar("T")

GRACE = 15
"""Seconds that a model's process has for an orderly end."""


async def in_model_process(
    model: ModelSpec, work: Callable[P, Coroutine[Any, Any, T]], *args: P.args, **kwargs: P.kwargs
) -> T:
    """Await `work`, in a child process if `model` is local. It and its arguments must pickle."""
    if not model.is_local:
        return await work(*args, **kwargs)
    ours, theirs = Pipe()
    with ours:
        with theirs:
            child = subprocess.Popen(
                # -P, or a user's own tokenize.py in this directory would shadow Python's.
                [
                    sys.executable,
                    "-P",
                    "-c",
                    f"from {__name__} import serve; serve()",
                    str(theirs.fileno()),
                ],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=2,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                # Ctrl-C reaches it through us alone, and so only once.
                process_group=0,
            )
        try:
            ours.send((work, args, kwargs))
            return cast(T, await _result(ours))
        except (EOFError, ConnectionError):
            code = child.wait()
            cause = " It was killed, perhaps for lack of memory." if code == -signal.SIGKILL else ""
            raise RgLocalError(
                f"The process of {model} ended early (code {code}).{cause} "
                "Finished work is saved, and the same command resumes."
            ) from None
        except BaseException:
            child.terminate()
            raise
        finally:
            _end(child)


async def _result(connection: Connection) -> object:
    while True:
        while not connection.poll():
            await asyncio.sleep(0.05)
        kind, content = connection.recv()
        if kind == "result":
            return content
        if kind == "error":
            raise RgLocalError(content)
        logger, level, message = content
        logging.getLogger(logger).log(level, "%s", message)


def _end(child: "subprocess.Popen[bytes]") -> None:
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(GRACE)
    finally:
        # The whole group: an engine's worker that lingers would keep the next model off the GPU.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


class _Forward(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        self._connection.send(("log", (record.name, record.levelno, record.getMessage())))


def _follow_parent(connection: Connection) -> None:
    """Kill this process group when the parent dies.

    The parent sends nothing more, so the pipe becomes readable only then.
    """
    connection.poll(None)
    os.killpg(0, signal.SIGKILL)


async def _work(connection: Connection) -> tuple[str, object]:
    work, args, kwargs = connection.recv()
    threading.Thread(target=_follow_parent, args=(connection,), daemon=True).start()
    task = asyncio.create_task(work(*args, **kwargs))
    # Slurm and the parent can both send it, and a second cancelling would abort the clean-up.
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, lambda: task.cancelling() or task.cancel())
    try:
        return "result", await task
    except asyncio.CancelledError:
        return "error", "The model's process was told to stop. The same command resumes."
    except (RgLocalError, OSError) as error:
        return "error", str(error)
    except Exception:
        traceback.print_exc()
        return "error", "The model's process failed with the error above. Finished work is saved."


def serve() -> None:
    """Run the child process: receive one job from the parent, and send back its logs and result."""
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    # Outside the terminal's own group, writing to it could otherwise stop this process.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    log = logging.getLogger("rg_local")
    log.addHandler(_Forward(connection))
    log.setLevel(logging.INFO)
    log.propagate = False
    with contextlib.suppress(EOFError, ConnectionError):
        connection.send(asyncio.run(_work(connection)))
