"""Reads the labelled traces with the language model, and chooses what to keep of its output."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from rg_local.judges.learned.attention import LONGEST_UNIT, WINDOW, AttentionReader
from rg_local.judges.learned.attention_features import Shares
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.network import Layer
from rg_local.judges.learned.unit_attention import UnitAttention
from rg_local.judges.learned.weights import LanguageModel
from rg_local.training.examples import WRITTEN, Example
from rg_local.training.training import Rows, logistic, plain_layer
from rg_local.util.records import digest

CANDIDATE = LanguageModel(
    name="HuggingFaceTB/SmolLM2-135M-Instruct",
    revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
    # Of the 30 layers, those after these ranked links between paragraphs hardly any better.
    heads=[(layer, head) for layer in range(12, 21) for head in range(9)],
    state_layers=[11, 17],
)
"""The model, with all the heads that the kept ones are chosen from."""

KEPT_HEADS = 32
COMPONENTS = 28

_DROPPED_AT_ONCE = 7
_UNLINKED_KEPT = 0.1


def cache_file(folder: Path, example: Example) -> Path:
    """Returns the file for an example's attention, whose name covers all that affects it."""
    settings = [CANDIDATE.model_dump(), asdict(WINDOW), LONGEST_UNIT]
    return folder / f"{digest([example.labelled.trace.text_key, settings])}.npz"


def read_all(
    examples: Sequence[Example], folder: Path, log: Callable[[str], None]
) -> list[UnitAttention]:
    """Returns each example's attention for all candidate heads, from the cache if it is there."""
    reader = AttentionReader(CANDIDATE.name, CANDIDATE.revision, None, CANDIDATE)
    folder.mkdir(parents=True, exist_ok=True)
    outputs = []
    for number, example in enumerate(examples, 1):
        file, trace = cache_file(folder, example), example.labelled.trace
        if not file.exists():
            log(f"Running the model on trace {number} of {len(examples)}.")
            unfinished = file.with_suffix(".part.npz")
            np.savez(unfinished, **asdict(reader.read([(trace.question, trace.units)])[0]))
            unfinished.replace(file)
        with np.load(file) as arrays:
            outputs.append(UnitAttention(**arrays))
    return outputs


def with_attention(
    examples: Sequence[Example], outputs: Sequence[UnitAttention], model: LanguageModel
) -> list[Example]:
    """Adds the attention to the examples' evidence, with only the heads that `model` keeps."""
    heads = [CANDIDATE.heads.index(head) for head in model.heads]
    extended = []
    for example, output in zip(examples, outputs, strict=True):
        trace = example.labelled.trace
        kept = replace(output, attention=output.attention[:, heads])
        extended.append(replace(example, evidence=Evidence(trace.question, trace.units, kept)))
    return extended


def choose_heads(examples: Sequence[Example], outputs: Sequence[UnitAttention]) -> list[int]:
    """Returns the places of the heads to keep, dropping those that a linear model needs least."""
    random, parts = np.random.default_rng(0), []
    for example, output in zip(examples, outputs, strict=True):
        units = example.evidence.units
        shares = Shares(output, range(1, units))
        targets, sources = np.divmod(shares.keys, units)
        is_linked = example.labelled.true_edges(range(units))[sources, targets] != 0
        sampled = is_linked | (random.random(len(targets)) < _UNLINKED_KEPT)
        columns = shares.of_pairs(shares.keys) | {"log_distance": np.log(targets - sources)}
        # Links between adjacent units are easy without attention.
        parts.append(Rows.of(columns, is_linked, sampled & (targets - sources > 1)))
    rows = Rows.join(parts)
    heads = list(range(len(CANDIDATE.heads)))
    while len(heads) > KEPT_HEADS:
        names = [*(f"head_{head}" for head in heads), "log_distance"]
        table = rows.table[:, [rows.features.index(name) for name in names]]
        fitted = logistic([replace(rows, features=names, table=table)], penalty=100)
        importance = np.abs(fitted.members[0][0].matrix)[:-1, 0]
        best = np.argsort(-importance, kind="stable")[
            : max(KEPT_HEADS, len(heads) - _DROPPED_AT_ONCE)
        ]
        heads = sorted(heads[place] for place in best)
    return heads


def state_components(examples: Sequence[Example], outputs: Sequence[UnitAttention]) -> Layer:
    """Returns the projection of the hidden states on their first principal components."""
    both = zip(examples, outputs, strict=True)
    states = np.concatenate([output.states for e, output in both if e.source != WRITTEN])
    table = states.reshape(len(states), -1).astype(np.float32)
    fitted = PCA(COMPONENTS, svd_solver="randomized", random_state=0).fit(table)
    matrix = fitted.components_.T / np.sqrt(fitted.explained_variance_)
    return plain_layer(matrix, -fitted.mean_ @ matrix)
