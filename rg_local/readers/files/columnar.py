"""Streams the rows of a Parquet file or of a Hugging Face dataset."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from rg_local.config.bundle_manifest import active_bundle
from rg_local.config.settings import ReadSettings
from rg_local.readers.files.text import MARK
from rg_local.readers.rows import MAX_ROW, TOO_LARGE, BrokenRow, InputRow, Rows
from rg_local.util.errors import RgLocalError, TraceError, one_line

BATCH = 64
HINT = (
    "Check its name, --dataset-config and --split. "
    "With no network, give a folder from save_to_disk."
)


def parquet_rows(file: BinaryIO, encoding: str | None) -> Rows:
    """Stream the rows of a Parquet file in small batches."""
    import pyarrow
    import pyarrow.parquet

    try:
        # Unbuffered, pyarrow holds a whole row group, which can be the whole file.
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        yield from _rows(parquet.iter_batches(BATCH, use_threads=False), encoding)
    except pyarrow.ArrowException as error:
        raise TraceError(f"the Parquet file is damaged ({one_line(error)})") from None


def is_saved_dataset(folder: Path) -> bool:
    """Whether the folder was written by the `save_to_disk` of Hugging Face datasets."""
    marks = ("dataset_info.json", "state.json")
    return (folder / "dataset_dict.json").exists() or all((folder / m).exists() for m in marks)


def dataset_rows(source: str | Path, settings: ReadSettings, hint: str = HINT) -> Rows:
    """Stream a dataset's rows, from a `save_to_disk` folder or a name for `load_dataset`.

    If a bundle is active, a name is looked up there first. `hint` ends the error message.
    """
    import datasets

    saved = source if isinstance(source, Path) else None
    if isinstance(source, str) and (bundle := active_bundle()):
        saved = bundle.dataset(source, settings.dataset_config, settings.split)
        hint = (
            f"The bundle {bundle.folder} lacks it. On a machine with a network, run `rg-local "
            f"bundle CONFIG --out BUNDLE`, for traces with `--input hf:{source}`, and copy that."
        )
    try:
        if saved:
            found = datasets.load_from_disk(str(saved))
        else:
            found = datasets.load_dataset(source, settings.dataset_config, split=settings.split)
    except Exception as error:
        raise RgLocalError(f"Cannot load the dataset {source}: {one_line(error)}\n{hint}") from None
    yield from loaded_dataset_rows(
        chosen_split(found, str(source), settings.split), settings.encoding
    )


def chosen_split(dataset: Any, name: str, split: str | None) -> Any:
    """Return the named split, or else the only one. A dataset without splits is returned as is."""
    if not isinstance(dataset, dict):
        return dataset
    split = split or (next(iter(dataset)) if len(dataset) == 1 else None)
    if split not in dataset:
        raise RgLocalError(f"{name} has the splits {', '.join(dataset)}. Pick one: --split.")
    return dataset[split]


def loaded_dataset_rows(dataset: Any, encoding: str | None) -> Rows:
    """Stream the rows of a `Dataset` or an `IterableDataset`."""
    return _rows(dataset.with_format("arrow").iter(BATCH), encoding)


def _as_written(batch: Any) -> Any:
    """Widen float32 columns by way of text, so that 0.1 does not become 0.10000000149."""
    for index, field in enumerate(batch.schema):
        if field.type == "float":
            column = batch.column(index).cast("string").cast("double")
            batch = batch.set_column(index, field.name, column)
    return batch


def _rows(batches: Iterable[Any], encoding: str | None) -> Rows:
    def as_text(value: object) -> str:
        # Bytes can be an image that nobody needs, so bad ones do not break the row.
        return value.decode(encoding or "utf-8", MARK) if isinstance(value, bytes) else str(value)

    rows = (row for batch in batches for row in _as_written(batch).to_pylist())
    for number, row in enumerate(rows, 1):
        # Dates, decimals and bytes become text, as they would be in any other format.
        text = json.dumps(row, default=as_text, ensure_ascii=False)
        place = f"row {number}"
        yield (
            BrokenRow(place, TOO_LARGE)
            if len(text) > MAX_ROW
            else InputRow(place, json.loads(text))
        )
