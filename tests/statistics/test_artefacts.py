"""Findings that would come from a token limit, from folds or from rows that were left out."""

import numpy as np
import pytest

import rg_local
from rg_local.reports.lead import graded_findings
from rg_local.statistics.bootstrap import Bootstrap
from rg_local.statistics.observations import STRUCTURE
from rg_local.statistics.prediction import predict
from tests.api.test_extending import Chain
from tests.support.paths import fault
from tests.support.simulation import ALL_MEASURES, observations


def analyze(given):
    return rg_local.analyze(given, judge=Chain(), progress=False)


def test_a_column_of_the_input_counts_for_cut_off_traces_too():
    table = rg_local.stats(analyze(fault("reward.jsonl")), measures=["reward"]).table
    assert [(cell.means["reward"].value, cell.means["reward"].n) for cell in table] == [
        (1, 12),
        (0.5, 12),
    ]


def written(model, problem, words, limit):
    text = " ".join(f"w{n}" for n in range(min(words, limit)))
    ending = "" if words > limit else "</think>\\boxed{1}"
    return {
        "model": model,
        "question": f"q{problem}",
        "gold": 1,
        "response": f"<think>{text}{ending}",
    }


@pytest.mark.parametrize("factor", [1, 3])
def test_a_lower_token_limit_is_no_finding(factor):
    sizes = range(20, 500, 12)
    rows = [written("free", p, size, 9999) for p, size in enumerate(sizes)]
    rows += [written("held", p, size * factor, 200) for p, size in enumerate(sizes)]
    found = rg_local.stats(analyze(rows))
    [contrast] = found.model_contrasts
    assert contrast.token_limit == 200 and "token limits differ" in found.findings[0]
    for name in ("tokens", "accuracy"):
        assert contrast.differences[name].firmness == ("token_limit" if factor > 1 else None)
    labels = [finding["label"] for finding in graded_findings(found, [])]
    assert ("only under a token limit" in labels) == (factor > 1)


def test_small_groups_do_not_push_the_auroc_below_chance():
    """Scored with the intercept of its group, a weak predictor came out near 0.35."""
    values = []
    for seed in range(3):
        random, groups = np.random.default_rng(seed), np.repeat(np.arange(12), 40)
        problems = np.arange(480) // 10
        length = random.normal(size=480)
        right = random.random(480) < 1 / (
            1 + np.exp(0.5 * length - 2 * random.normal(size=48)[problems])
        )
        columns = {name: random.random(480) for name in STRUCTURE}
        columns |= {"accuracy": right, "tokens": np.exp(7 + length), "steps": np.full(480, 5)}
        data = observations(columns, problems, groups, np.zeros(480))
        values.append(predict(data, Bootstrap(100, 0), ALL_MEASURES)["length"].auroc.value)
    assert np.mean(values) > 0.55
