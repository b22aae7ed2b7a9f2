"""`load_judge`, and what the `judge=` argument of the Python functions may be."""

import atexit
import logging
import os
import weakref
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from rg_local.config.offline import disable_telemetry
from rg_local.config.settings import ENGINE_SETTINGS, Settings, load_settings
from rg_local.judges.base import Judge
from rg_local.judges.choose import open_judge, opened_judge
from rg_local.judges.custom import custom_spec
from rg_local.util.concurrency import BackgroundLoop, run_blocking
from rg_local.util.errors import RgLocalError
from rg_local.util.files import StrPath

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[Judge], Coroutine[Any, Any, T]]

FIXED_ON_LOADING = ENGINE_SETTINGS | {"encoder", "encoder_device", "prompts"}


def load_judge(
    judge: object = "auto", *, config: StrPath | None = None, **settings: Any
) -> "LoadedJudge":
    """Load a judge once, to pass as `judge=` to many calls of `graph`, `analyze` or `calibrate`.

    `judge` is a spec, such as "encoder" or "vllm:Qwen/Qwen3-8B", or your own judge object. Further
    keywords are settings, as for `analyze`. Use it in a `with` block, or call its `close()`.
    """
    if isinstance(judge, LoadedJudge):
        raise RgLocalError("That judge is loaded already. Pass it as judge= to graph or analyze.")
    # The default must not outrank a judge that the config names.
    is_default = isinstance(judge, str) and judge == "auto"
    choice = JudgeChoice.of(config, settings if is_default else settings | {"judge": judge})
    disable_telemetry()

    async def load() -> Judge:
        opened = await open_judge(choice.settings, choice.given)
        try:
            await opened.start()
        except BaseException:
            await opened.close()
            raise
        return opened

    loop = BackgroundLoop()
    try:
        return LoadedJudge(loop.run(load()), loop)
    except BaseException:
        loop.close()
        raise


class LoadedJudge:
    """A judge whose models stay in memory until it is closed. Several threads may share it."""

    def __init__(self, judge: Judge, loop: BackgroundLoop) -> None:
        self._judge = judge
        # An engine belongs to the event loop that started it, so that loop has to live on.
        self._loop = loop
        self._process = os.getpid()
        self._closer = weakref.finalize(self, _close, judge, loop, self._process)
        # Exit handlers run last in, first out. Ours must come before that of multiprocessing,
        # which would wait forever for an engine's process.
        atexit.register(self._closer)

    def __repr__(self) -> str:
        state = "loaded" if self._closer.alive else "closed"
        return f"<Judge {self._judge.identity.label}, {state}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise _other_process()

    def close(self) -> None:
        """Free the judge's models and its GPU memory. Closing it twice does no harm."""
        self._closer()

    def settings_with(self, config: Path | None, keywords: Mapping[str, Any]) -> Settings:
        """The settings that the judge was loaded with, under those of one call."""
        loaded = self._judge.settings
        if not config and not keywords:
            return loaded
        settings = load_settings(config, {**keywords, "judge": loaded.judge}, base=loaded)
        for name in sorted(FIXED_ON_LOADING):
            if getattr(settings, name) != getattr(loaded, name):
                raise RgLocalError(
                    f"`{name}` cannot change once a judge is loaded. Give it to load_judge."
                )
        return settings

    def run(self, work: Work[T], settings: Settings) -> T:
        """Wait for `work(judge)`, which runs on the judge's own event loop."""
        if os.getpid() != self._process:
            raise _other_process()
        if not self._closer.alive:
            raise RgLocalError(
                "This judge is closed. Use it inside its `with` block, or call load_judge again."
            )
        judge = self._judge
        if settings is not judge.settings:
            judge = judge.with_settings(settings)
            for caution in set(judge.cautions()) - set(self._judge.cautions()):
                log.warning("%s", caution)
        try:
            return self._loop.run(work(judge))
        except CancelledError:
            raise RgLocalError("The judge was closed while this call was using it.") from None


def _close(judge: Judge, loop: BackgroundLoop, owner: int) -> None:
    # A forked child has a copy of the judge, but neither its thread nor the right to end it.
    if os.getpid() == owner:
        loop.close(last=judge.close())


def _other_process() -> RgLocalError:
    return RgLocalError(
        "A loaded judge works only in the process that loaded it. Call load_judge in each "
        "process, or give graph a list of texts."
    )


@dataclass(frozen=True)
class JudgeChoice:
    """The settings of one call, and the object that was given as its judge, if any."""

    settings: Settings
    given: object = None
    """A loaded judge or the user's own object. With None, the settings name the judge."""

    @classmethod
    def of(cls, config: StrPath | None, keywords: Mapping[str, Any]) -> Self:
        """Read the `config` and the further keywords of a public function."""
        path = Path(config).expanduser() if config else None
        judge = keywords.get("judge", "")
        others = {name: value for name, value in keywords.items() if name != "judge"}
        if isinstance(judge, LoadedJudge):
            return cls(judge.settings_with(path, others), judge)
        if isinstance(judge, str | list | tuple):
            return cls(load_settings(path, keywords))
        return cls(load_settings(path, others | {"judge": custom_spec(judge)}), judge)

    def run(self, work: Work[T]) -> T:
        """Wait for `work(judge)`. A judge that was not loaded before is closed afterwards."""
        disable_telemetry()
        if isinstance(self.given, LoadedJudge):
            return self.given.run(work, self.settings)

        async def open_and_work() -> T:
            async with opened_judge(self.settings, self.given) as judge:
                return await work(judge)

        return run_blocking(open_and_work())
