"""Talks to the user's server: a bound on open requests, time-outs, retries, and the key."""

import asyncio
import contextlib
import logging
import math
import os
import random
import ssl
import time
from typing import Any

import httpx

from rg_local.config.settings import EngineSettings
from rg_local.util.concurrency import worker_number
from rg_local.util.errors import RgLocalError, TraceError, one_line

log = logging.getLogger(__name__)

KEY_VARIABLE = "VLLM_API_KEY"
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
WARNING_INTERVAL = 300


class NotFound(TraceError):
    """The server has no such route or model."""


class Unavailable(TraceError):
    """Every try ended in a time-out, a lost connection or a server's error."""


def check_url(url: str) -> None:
    """Reject a server URL that is malformed, or that has credentials or a query in it."""
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise RgLocalError(f"The server's URL is not valid: {error}") from None
    if parsed.userinfo or parsed.query or not parsed.host:
        raise RgLocalError(
            "The server's URL must look like http://HOST:PORT/v1. "
            f"Put a key in the environment variable {KEY_VARIABLE}, never in the URL."
        )


def _allow_many_connections() -> None:
    """Raise the limit on open files. The usual 1,024 is too few for eight busy engines."""
    # Windows has no such limit, and macOS may refuse.
    with contextlib.suppress(ImportError, ValueError):
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


class Connection:
    """An HTTP client for one server, which retries with exponential backoff."""

    def __init__(self, url: str, settings: EngineSettings) -> None:
        check_url(url)
        self.root = url.rstrip("/").removesuffix("/v1")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise RgLocalError(f"{KEY_VARIABLE} holds characters that a key cannot have.")
        self._settings = settings
        self.failures = 0
        self._replicas = 1
        self._warned = -math.inf
        self._open = asyncio.Semaphore(settings.concurrency)
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=None,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
            # Clusters often set a web proxy, and traces must not pass through it.
            trust_env=False,
            verify=ssl.create_default_context(),
        )

    def set_replicas(self, count: int) -> None:
        """Spread the workers over the engines of a data-parallel server. Call it while idle."""
        self._replicas = count
        self._open = asyncio.Semaphore(self._settings.concurrency * count)
        if count > 1:
            _allow_many_connections()

    async def get(self, path: str, all_retries: bool = False) -> Any:
        """Send a GET. By default it retries at most once, so that a wrong address fails quickly."""
        retries = self._settings.retries if all_retries else min(self._settings.retries, 1)
        return await self._call(path, None, retries, timeout=30)

    async def optional_text(self, path: str, body: dict[str, Any] | None = None) -> str:
        """Return the text of a route that we can do without, or "" after any failure."""
        try:
            response = await self._client.request(
                "GET" if body is None else "POST", self.root + path, json=body, timeout=30
            )
        except httpx.RequestError:
            return ""
        return response.text if response.is_success else ""

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        """Send JSON and return the parsed reply, within the limit on concurrent requests."""
        async with self._open:
            return await self._call(path, body, self._settings.retries, self._settings.timeout)

    async def probe(self, path: str, body: dict[str, Any]) -> Any:
        """Send a health check, which skips the concurrency limit.

        It retries at most once, since the failed request that prompted it has already used its
        retries.
        """
        return await self._call(path, body, min(self._settings.retries, 1), self._settings.timeout)

    async def _call(self, path: str, body: object, retries: int, timeout: float) -> Any:
        for attempt in range(retries + 1):
            pause = FIRST_PAUSE * 2 ** min(attempt, 10) * random.uniform(0.75, 1.25)
            try:
                async with asyncio.timeout(timeout):
                    method = "GET" if body is None else "POST"
                    response = await self._client.request(
                        method, self.root + path, json=body, headers=self._routing()
                    )
            except TimeoutError:
                problem = f"no reply within {timeout:g} s (see --timeout)"
            except httpx.RequestError as error:
                problem = f"no connection ({one_line(error) or type(error).__name__})"
            else:
                if response.status_code != 429 and response.status_code < 500:
                    return self._read(response)
                problem = self._describe(response)
                if (wait := response.headers.get("retry-after", "")).isdecimal():
                    pause = max(pause, int(wait))
            self.failures += 1
            if attempt < retries:
                self._note_retry(problem, body)
                await asyncio.sleep(min(pause, LONGEST_PAUSE))
        if problem.startswith("HTTP 429"):  # The server is overloaded; the trace is not at fault.
            raise RgLocalError(
                f"The server at {self.root} keeps turning requests away: {problem}. Lower "
                "--concurrency, or raise --retries. The same command then resumes."
            )
        raise Unavailable(f"the server failed {retries + 1} time(s), last with: {problem}")

    def _routing(self) -> dict[str, str]:
        """Keep a worker's requests on one engine, which has their prefix in its cache."""
        if self._replicas == 1:
            return {}
        return {"X-data-parallel-rank": str(worker_number.get() % self._replicas)}

    def _note_retry(self, problem: str, body: object) -> None:
        if body is not None and time.monotonic() - self._warned > WARNING_INTERVAL:
            self._warned = time.monotonic()
            log.warning("Trying the server at %s again, after %s", self.root, problem)

    def _read(self, response: httpx.Response) -> Any:
        if response.status_code in (401, 403):
            raise RgLocalError(
                f"The server at {self.root} refused access (HTTP {response.status_code}). "
                f"Put its key in the environment variable {KEY_VARIABLE}."
            )
        if not response.is_success:
            kind = NotFound if response.status_code in (404, 405) else TraceError
            raise kind(f"the server refused a request: {self._describe(response)}")
        try:
            return response.json()
        except ValueError:
            raise TraceError(
                f"the server's reply is not JSON: {self._describe(response)}"
            ) from None

    def _describe(self, response: httpx.Response) -> str:
        # This ends up in the run folder, and some servers echo the request's headers.
        text = response.text.replace(self._key, "[key]") if self._key else response.text
        return f"HTTP {response.status_code} {one_line(text)}".strip()

    async def close(self) -> None:
        await self._client.aclose()
