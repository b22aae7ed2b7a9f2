"""Where problems come from: the datasets known by name, and the user's own."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

FieldRole = Literal["id", "question", "answer", "solution"]


class Source(BaseModel):
    """Where to read problems from, and which fields hold what."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    source: str
    """A name in `KNOWN`, a file, a folder from save_to_disk, or hf:DATASET."""
    dataset_config: str | None = None
    split: str | None = None
    fields: dict[FieldRole, str] = {}
    encoding: str | None = None


@dataclass(frozen=True)
class Known:
    """A dataset that a config can give by a short name, such as "gsm8k"."""

    problems: Source
    exemplars: str | None = None
    """The known dataset to take exemplars from. If None, they come from this dataset."""


def _hub(name: str, config: str | None, split: str) -> Source:
    return Source(source=f"hf:{name}", dataset_config=config, split=split)


GPQA = "Idavidrein/gpqa"

KNOWN = {
    "gpqa-diamond": Known(_hub(GPQA, "gpqa_diamond", "train"), exemplars="gpqa-main"),
    "gpqa-main": Known(_hub(GPQA, "gpqa_main", "train")),
    "gsm8k": Known(_hub("openai/gsm8k", "main", "test"), exemplars="gsm8k-train"),
    "gsm8k-train": Known(_hub("openai/gsm8k", "main", "train")),
    "math-500": Known(_hub("HuggingFaceH4/MATH-500", None, "test")),
    "aime-2024": Known(_hub("HuggingFaceH4/aime_2024", None, "train")),
    # It has no worked solutions.
    "aime-2025": Known(_hub("MathArena/aime_2025", None, "train"), exemplars="aime-2024"),
}

GPQA_ACCESS = (
    f"GPQA is gated. Accept its terms on the Hugging Face page of the dataset {GPQA}, and run "
    "`hf auth login`. Or download its CSV files there, and give "
    "--dataset gpqa_diamond.csv --exemplars gpqa_main.csv."
)
GPQA_REQUEST = (
    "GPQA's authors ask that its questions not be published. Before you share a report or an "
    "export, make it with --no-text."
)


def resolve(given: Source) -> Source:
    """Expand a known dataset's short name to its hub source, keeping the user's overrides."""
    if given.source not in KNOWN:
        return given
    own = given.model_dump(exclude_defaults=True, exclude={"source"})
    return KNOWN[given.source].problems.model_copy(update=own)
