"""Takes the names of a model and a condition from a file's path."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from rg_local.readers.files.detect import SUFFIXES, suffix_of
from rg_local.readers.values import clean

Names = dict[str, str]
"""Values for the settings `model` and `condition`."""


def bare(path: Path) -> str:
    """Strip a path's extensions, and any shard number such as "-00001-of-00004"."""
    name = path.as_posix().removesuffix(".gz")
    name = name[: -len(suffix_of(path))] if suffix_of(path) in SUFFIXES else name
    return re.sub(r"-\d+-of-\d+$", "", name)


def from_pattern(path: Path, pattern: str | None) -> Names | None:
    """Match a pattern such as {condition}/{model}/*.json with the end of a path, or return None."""
    if not pattern:
        return {}
    wild = {"{model}": "(?P<model>[^/]+)", "{condition}": "(?P<condition>[^/]+)", "*": "[^/]*"}
    parts = re.split(r"(\{model\}|\{condition\}|\*)", pattern.removeprefix("./").lstrip("/"))
    regex = "".join(wild.get(part, re.escape(part)) for part in parts)
    # Not `resolve`, since the user sees the names of links and not those of their targets.
    match = re.search(rf"/{regex}\Z", Path(os.path.normpath(path.absolute())).as_posix())
    return clean(match.groupdict()) if match else None


def distinguishing_prefix(source: str, others: Iterable[str]) -> str:
    """Return the folders that distinguish an input's files from same-named files of other inputs.

    For qwq/traces.jsonl beside r1/traces.jsonl, that is "qwq/". With no such files, it is "".
    """
    path = Path(source)
    apart = [o for o in map(Path, others) if not (o.is_relative_to(path) or path.is_relative_to(o))]
    if not apart:  # The usual case, for which no folder has to be listed.
        return ""
    folder, names = _default_models(path)
    rivals = [
        other_folder.parts
        for other_folder, other_names in map(_default_models, apart)
        if names & other_names and other_folder != folder
    ]
    depth = 1 if rivals else 0
    while any(parts[-depth:] == folder.parts[-depth:] for parts in rivals):
        depth += 1
    return "".join(f"{part}/" for part in folder.parts[max(1, len(folder.parts) - depth) :])


def _default_models(path: Path) -> tuple[Path, set[str]]:
    """The folder from which an input's files are named, and their names."""
    if not path.is_dir():
        return path.parent, {bare(Path(path.name))} if path.is_file() else set()
    names = set()
    for file in (found.relative_to(path) for found in path.rglob("[!.]*")):
        if suffix_of(file) in (".txt", ".md") and file.stem.lower() not in ("readme", "license"):
            names.add("/".join(file.parts[:-1]) or path.name)
        elif suffix_of(file) in SUFFIXES - {".txt", ".md"}:
            names.add(bare(file))
    return path, names
