"""Finds the files of one input: a file, a folder, a pipe, a dataset or Python objects."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from rg_local.config.settings import ReadSettings
from rg_local.readers.files import columnar
from rg_local.readers.files.detect import SUFFIXES, file_rows, suffix_of
from rg_local.readers.in_memory import MODEL, InMemory, Input
from rg_local.readers.naming import Names, bare, from_pattern
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import Rows
from rg_local.readers.values import clean
from rg_local.util.errors import RgLocalError, one_line

STDIN, DATASET, PIPE = "-", "hf:", "pipe:"

# A folder's README and licence, and the summaries that lm-evaluation-harness and Inspect add.
_NOT_TRACES = re.compile(
    r"(readme|license).*|results_\d.*\.json|(logs|listing|eval-set)\.json", re.I
)


@dataclass(frozen=True)
class InputFile:
    """One file of an input, or the whole of an input that has no files."""

    label: str
    model: str
    """The model name for traces that give none. It is empty for a folder's own text files."""
    log: ReadLog
    rows: Rows
    text_id: str | None = None
    """The id of its trace, if it is a text file."""
    within: str = ""
    """Its path within the input, if that is a folder."""
    named: Names = field(default_factory=dict)
    """The model and the condition that the user's pattern found in its path."""


def check_input(given: Input) -> None:
    """Raise RgLocalError if the input is a path that does not exist."""
    if isinstance(given, InMemory):
        return
    if given != STDIN and not given.startswith(DATASET) and not Path(given).expanduser().exists():
        looks_like_dataset = re.fullmatch(r"[\w.-]+/[\w.-]+", given) and not _readable(Path(given))
        hint = f" For a Hugging Face dataset, write {DATASET}{given}." if looks_like_dataset else ""
        raise RgLocalError(f"There is no file {given}.{hint}")


def source_name(given: Input, settings: ReadSettings) -> str | None:
    """Return a name that identifies the input across calls. Pipes and objects have none."""
    if isinstance(given, InMemory):
        return None
    if given.startswith(DATASET):
        return "|".join(filter(None, [given, settings.dataset_config, settings.split]))
    path = Path(given).expanduser()
    if given == STDIN or not (path.is_file() or path.is_dir()):
        return None
    split = settings.split if columnar.is_saved_dataset(path) else None
    return "|".join(filter(None, [clean(str(path.resolve())), split]))


def is_gone(source: str) -> bool:
    """Whether the input with this source name can no longer be read where it was."""
    return not source.startswith(DATASET) and not Path(source.partition("|")[0]).exists()


def files_of(given: Input, settings: ReadSettings, read_log: ReadLog) -> Iterator[InputFile]:
    """Yield an input's files. Those of a folder each get a log of their own."""
    check_input(given)
    if isinstance(given, InMemory):
        yield InputFile(str(given), MODEL, read_log, given.rows)
        return
    path = Path(given).expanduser()
    if settings.path_pattern and not (path.is_dir() or path.is_file()):
        raise RgLocalError(f"--path-pattern needs a file or a folder, and {given} is neither.")
    if given == STDIN:
        yield from _piped(sys.stdin.buffer, "standard input", settings, read_log)
    elif given.startswith(DATASET) or columnar.is_saved_dataset(path):
        read_log.formats.add("Hugging Face dataset")
        source = given.removeprefix(DATASET) if given.startswith(DATASET) else path
        rows = columnar.dataset_rows(source, settings)
        named = _named(path, settings) if source == path else {}
        yield InputFile(given, Path(source).resolve().name, read_log, rows, named=named)
    elif path.is_dir():
        for file in _folder(path, read_log):
            if settings.problems and file.samefile(settings.problems.expanduser()):
                continue
            if (found := from_pattern(file, settings.path_pattern)) is None:
                read_log.place = one_line(file)
                read_log.warn("A file that does not match --path-pattern is passed over")
                continue
            within, own_log = file.relative_to(path), ReadLog()
            # One text file is one trace, so there it is the folder that stands for the model.
            is_text = suffix_of(file) in (".txt", ".md")
            model = "/".join(within.parts[:-1]) if is_text else bare(within)
            rows = file_rows(file, settings, own_log)
            yield InputFile(
                str(file), model, own_log, rows, bare(within), clean(within.as_posix()), found
            )
    elif path.is_file():
        name, rows = bare(Path(path.name)), file_rows(path, settings, read_log)
        yield InputFile(given, name, read_log, rows, name, named=_named(path, settings))
    else:
        with path.open("rb") as pipe:
            yield from _piped(pipe, given, settings, read_log)


def _named(path: Path, settings: ReadSettings) -> Names:
    if (found := from_pattern(path, settings.path_pattern)) is None:
        raise RgLocalError(f"The end of {path.absolute()} does not match {settings.path_pattern}.")
    return found


def _piped(
    pipe: BinaryIO, label: str, settings: ReadSettings, read_log: ReadLog
) -> Iterator[InputFile]:
    """Read a pipe from a temporary copy, because detecting the format needs to seek."""
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield InputFile(label, "stdin", read_log, file_rows(Path(copy.name), settings, read_log))


def _folder(folder: Path, read_log: ReadLog) -> Iterator[Path]:
    read_log.place = one_line(folder)
    if (folder / "rg-local.json").exists():
        read_log.warn("A run folder is not an input, and is passed over")
        return
    for path in sorted(folder.iterdir()):
        name = path.name
        if name.startswith((".", "__MACOSX", "~$")):
            continue
        if path.is_dir() and not (
            path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
        ):
            yield from _folder(path, read_log)
        elif _readable(path) and not _NOT_TRACES.fullmatch(name):
            yield path
        else:
            read_log.place = one_line(path)
            read_log.warn("A file that does not look like traces is passed over")


def _readable(path: Path) -> bool:
    return suffix_of(path) in SUFFIXES
