"""On a real sentence encoder."""

import numpy as np
import pytest

from rg_local.engines.models import find_model
from rg_local.method import scoring
from rg_local.method.encoder import Encoder
from rg_local.traces.units import split_units
from tests.support.paths import EXAMPLES, SMALL_ENCODER, read_rows, real_data

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def encoder():
    encoder = Encoder(find_model(SMALL_ENCODER), "cpu")
    encoder.load()
    return encoder


def test_text_past_the_encoders_limit_counts(encoder):
    opening = "We add the two numbers and carry the one. " * 40
    endings = ["The cat sleeps on the warm roof. " * 50, "Stocks fell as rates rose. " * 50]
    cut = encoder._encode([opening + ending for ending in endings])
    assert cut[0] @ cut[1] == pytest.approx(1)
    embeddings = encoder.embed([opening + ending for ending in endings])
    assert embeddings.vectors[0] @ embeddings.vectors[1] < 0.8
    assert embeddings.sizes.tolist() == [400 + 400, 400 + 300]


def test_odd_units_get_unit_vectors(encoder):
    embeddings = encoder.embed(["\u200b", "1+" * 2000, "数" * 1000, "ok"])
    assert np.linalg.norm(embeddings.vectors, axis=1) == pytest.approx([1] * 4)


@pytest.mark.parametrize("source", ["examples", "real"])
def test_single_units_and_one_lump_never_beat_an_even_split(encoder, source):
    rows = read_rows(EXAMPLES if source == "examples" else real_data("labelled/links.jsonl"))
    for row in rows:
        text = row.get("reasoning") or row["response"]
        embeddings = encoder.embed([text[a:b] for a, b in split_units(text)[0]])
        units = len(embeddings.vectors)
        steps = scoring.target_steps(units)
        even = [-(-step * units // steps) for step in range(steps)]
        lumps = [
            [*range(before + 1), *range(units - (steps - 1 - before), units)]
            for before in range(steps)
        ]
        scored = [scoring.score(embeddings, s, steps, (0.4, 0.4, 0.2)) for s in [*lumps, even]]
        assert scoring.best(scored).starts == even
