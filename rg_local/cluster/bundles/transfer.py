"""Brings one file into a bundle, from a URL or from this machine."""

import contextlib
import functools
import shutil
from pathlib import Path

import httpx

from rg_local.cluster.bundles.item import Advance, Item, sha256_of
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.files import replacing, writing

TRIES = 4
_AS_STORED = {"Accept-Encoding": "identity"}


def _client() -> httpx.Client:
    """Make a client that reads a private index's password from .netrc. uv does not pass it on."""
    auth = None
    with contextlib.suppress(OSError):
        auth = httpx.NetRCAuth()
    return httpx.Client(auth=auth, headers=_AS_STORED, follow_redirects=True, timeout=120)


def remote_size(url: str) -> int | None:
    """Return the size that a server states for a URL, or None if it states none."""
    with contextlib.suppress(httpx.HTTPError, KeyError, ValueError), _client() as client:
        return int(client.head(url).raise_for_status().headers["content-length"])
    return None


def download(url: str, path: Path, advance: Advance) -> None:
    """Download a URL to a path, resuming from where any earlier try broke off."""
    part = path.with_name(f".{path.name}.part")
    with writing(path), _client() as client:
        for _ in range(TRIES):
            have = part.stat().st_size if part.exists() else 0
            headers = {"Range": f"bytes={have}-"} if have else {}
            try:
                with client.stream("GET", url, headers=headers) as response:
                    if response.status_code == 416:
                        part.unlink(missing_ok=True)
                    response.raise_for_status()
                    with part.open("ab" if response.status_code == 206 else "wb") as file:
                        for chunk in response.iter_bytes():
                            advance(file.write(chunk))
            except httpx.HTTPStatusError as error:
                problem = f"HTTP {error.response.status_code}"
            except httpx.HTTPError as error:
                problem = one_line(error) or type(error).__name__
            else:
                part.replace(path)
                return
    raise RgLocalError(f"Cannot download {path.name}: {problem}. The same command resumes.")


def copy_item(group: str, path: str, source: Path) -> Item:
    """Return the item that copies one local file to `path` in the bundle."""
    fetch = functools.partial(_copy, source)
    return Item(group, path, source.stat().st_size, fetch, sha256_of(source))


def copy_items(group: str, path: str, source: Path) -> list[Item]:
    """Return the items that copy a file, or a folder without its hidden files."""
    if source.is_file():
        return [copy_item(group, path, source)]
    inside = sorted(
        child for child in source.iterdir() if not child.name.startswith((".", "__pycache__"))
    )
    return [item for child in inside for item in copy_items(group, f"{path}/{child.name}", child)]


def _copy(source: Path, path: Path, advance: Advance) -> None:
    with source.open("rb") as original, replacing(path) as file:
        shutil.copyfileobj(original, file)
    shutil.copymode(source, path)
