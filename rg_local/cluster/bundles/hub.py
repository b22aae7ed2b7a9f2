"""The models and datasets of a bundle, each at one commit of the hub."""

import functools
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from rg_local.cluster.bundles.item import Advance, Item
from rg_local.config.bundle_manifest import BundledDataset, BundledModel
from rg_local.engines.models import find_model
from rg_local.studies.problems.sources import GPQA, GPQA_ACCESS
from rg_local.util.concurrency import in_threads
from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.records import digest

_OTHER_FORMATS = (
    "onnx/*",
    "openvino/*",
    "coreml/*",
    "metal/*",
    "original/*",
    "runs/*",
    ".*",
    "*.onnx",
    "*.h5",
    "*.msgpack",
    "*.ot",
    "*.tflite",
    "*.gguf",
    "*.png",
    "*.jpg",
    "*.pdf",
)
_PICKLES = ("*.bin", "*.pt", "*.pth")


def needed_files(names: Sequence[str]) -> list[str]:
    """Select a repository's files, keeping only one format of the weights where it has several."""
    kept = [name for name in names if not any(fnmatch(name, pattern) for pattern in _OTHER_FORMATS)]
    if any(fnmatch(name, "model*.safetensors") for name in kept):
        kept = [name for name in kept if not fnmatch(name, "consolidated*")]
    # A sentence encoder's last layer may be a pickle in a folder of its own.
    safe = {Path(name).parent for name in kept if name.endswith(".safetensors")}
    return [
        name
        for name in kept
        if Path(name).parent not in safe or not any(fnmatch(name, pattern) for pattern in _PICKLES)
    ]


def pin_model(name: str, revision: str | None) -> BundledModel:
    """Pin a model to the commit that a run on this machine would use."""
    suffix = "@" + re.sub(r"[^\w.-]", "_", revision) if revision else ""
    commit = find_model(name, revision).revision
    return BundledModel(
        name=name, revision=revision, commit=commit, folder=f"models/{name}{suffix}"
    )


def model_items(model: BundledModel) -> list[Item]:
    """List the files to download for a pinned model, with their sizes and checksums."""
    from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

    def item(name: str) -> Item:
        file = files[name]
        size, sha256 = file.size, file.lfs.sha256 if file.lfs else None
        if size is None:  # Some mirrors list names alone.
            size = get_hf_file_metadata(hf_hub_url(model.name, name, revision=model.commit)).size
        fetch = functools.partial(_fetch_file, model, name)
        group = f"{model.name} at {model.commit[:12]}"
        return Item(group, f"{model.folder}/{name}", size, fetch, sha256)

    with _fetching(model.name):
        info = HfApi().model_info(model.name, revision=model.commit, files_metadata=True)
        files = {file.rfilename: file for file in info.siblings or ()}
        return in_threads(item, needed_files(list(files)))


def _fetch_file(model: BundledModel, name: str, path: Path, advance: Advance) -> None:
    from huggingface_hub import hf_hub_download

    folder = path.parents[name.count("/")]
    try:
        with _fetching(model.name):
            hf_hub_download(model.name, name, revision=model.commit, local_dir=folder)
    finally:
        # Remove the hub client's cache, and what a killed download left. It cannot resume a file.
        shutil.rmtree(folder / ".cache", ignore_errors=True)


def pin_dataset(name: str, config: str | None, split: str | None) -> BundledDataset:
    """Pin a dataset to its current commit on the hub, and choose its folder in the bundle."""
    from huggingface_hub import HfApi

    with _fetching(name):
        commit = None if Path(name).is_dir() else HfApi().dataset_info(name).sha
    label = re.sub(r"[^\w-]", "_", Path(name).name)
    folder = f"datasets/{label}-{digest([name, config, split])[:8]}"
    return BundledDataset(name=name, config=config, split=split, commit=commit, folder=folder)


def dataset_item(dataset: BundledDataset) -> Item:
    """Return the item that downloads a dataset and writes it with `save_to_disk`."""
    import datasets

    def fetch(path: Path, advance: Advance) -> None:
        unfinished = path.with_name(f".{path.name}")
        shutil.rmtree(unfinished, ignore_errors=True)
        with _fetching(dataset.name):
            builder.download_and_prepare()
            builder.as_dataset(dataset.split).save_to_disk(str(unfinished))
        unfinished.rename(path)

    with _fetching(dataset.name):
        builder = datasets.load_dataset_builder(
            dataset.name, dataset.config, revision=dataset.commit
        )
    splits = builder.info.splits or {}
    size = splits[dataset.split].num_bytes if dataset.split in splits else builder.info.dataset_size
    group = ", ".join(filter(None, [dataset.name, dataset.config, dataset.split]))
    return Item(group, dataset.folder, size, fetch)


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    hint = "Check the name and the network. A gated one needs `hf auth login`."
    try:
        yield
    except Exception as error:
        raise RgLocalError(
            f"Cannot fetch {name}: {one_line(error, 300)}\n"
            f"{GPQA_ACCESS if name == GPQA else hint} The same command resumes."
        ) from None
