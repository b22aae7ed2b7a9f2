import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from rg_local.judges.learned.attention import AttentionReader
from rg_local.judges.learned.evidence import Evidence
from rg_local.judges.learned.network import Layer, Network
from rg_local.judges.learned.predict import step_edges, step_starts
from rg_local.judges.learned.weights import Weights
from rg_local.training import judges, language_model
from rg_local.training.examples import FOLDS, assign_folds, read_examples, set_aside
from rg_local.training.report import report
from rg_local.training.training import Recipe, Rows, ensemble


def planted_row(problem, model, random):
    """A trace in which each unit names the number that its one source brought in."""
    values = random.choice(np.arange(100, 1000), 12, replace=False)
    units, links = [f"Start with {values[0]}."], []
    for target in range(1, 12):
        source, is_wrong = int(random.integers(target)), random.random() < 0.25
        wording = "Wait, {} is wrong, take {}." if is_wrong else "From {} we get {}."
        units.append(wording.format(values[source], values[target]))
        relation = "contradict" if is_wrong else "support"
        links.append({"source": source, "target": target, "relation": relation})
    return {
        "id": f"planted_{problem}_{model}",
        "question": f"Problem {problem}",
        "reasoning": "\n\n".join(units),
        "links": links,
        "boundaries": [link["target"] for link in links if link["relation"] == "contradict"],
    }


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    random = np.random.default_rng(0)
    rows = [planted_row(problem, model, random) for problem in range(15) for model in "ab"]
    path = tmp_path_factory.mktemp("labels") / "planted.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return read_examples([path, path])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_from_json_agrees_with_scikit_learn():
    table = np.random.default_rng(0).normal(2, 3, (200, 3))
    labels = table[:, 0] * table[:, 1] > 4
    fitted = [
        MLPClassifier((8, 4), max_iter=50, random_state=seed).fit((table - 2) / 3, labels)
        for seed in (0, 1)
    ]
    members = [
        [
            Layer(matrix=m.tolist(), bias=b.tolist())
            for m, b in zip(f.coefs_, f.intercepts_, strict=True)
        ]
        for f in fitted
    ]
    stored = Network(features=list("abc"), mean=[2] * 3, scale=[3] * 3, members=members)
    network = Network.model_validate_json(stored.model_dump_json())
    found = network.probabilities({"c": table[:, 2], "a": table[:, 0], "b": table[:, 1]})
    expected = np.mean([one.predict_proba((table - 2) / 3)[:, 1] for one in fitted], axis=0)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-5)


def test_training_honours_the_weights_of_rows():
    labels = np.arange(2000) % 2 * 1.0
    columns = {"noise": np.random.default_rng(0).normal(size=2000)}
    recipe = Recipe(hidden=(4,), epochs=5, batch=100, learning_rate=0.02, weight_decay=0, dropout=0)
    network = ensemble([Rows.of(columns, labels, 1 + 2 * labels)], recipe, members=1)
    assert network.probabilities(columns).mean() == pytest.approx(0.75, abs=0.03)


def test_problems_are_never_split_and_a_fifth_is_set_aside(examples):
    assert len(examples) == 30
    folds = assign_folds(examples)
    assert len({(e.problem, fold) for e, fold in zip(examples, folds, strict=True)}) == 15
    assert set(folds) == set(range(FOLDS))
    assert len(set_aside(examples)) == 3


def test_a_judge_with_attention_learns_planted_links(
    examples, tiny_model, kept, tmp_path, monkeypatch
):
    monkeypatch.setattr(language_model, "CANDIDATE", kept.model_copy(update={"name": tiny_model}))
    monkeypatch.setattr(language_model, "KEPT_HEADS", 2)
    for name in ("LINK", "EDGE"):
        recipe = replace(getattr(judges, name), epochs=12, batch=128, learning_rate=0.01)
        monkeypatch.setattr(judges, name, recipe)
    monkeypatch.setattr(judges, "EDGE_MEMBERS", 1)
    messages = []
    read = language_model.read_all(examples, tmp_path, messages.append)
    language_model.read_all(examples, tmp_path, messages.append)
    assert len(messages) == len(examples), "The second call reads from the cache."
    heads = [kept.heads[place] for place in language_model.choose_heads(examples, read)]
    model = kept.model_copy(update={"heads": heads})
    components = language_model.state_components(examples, read)
    extended = language_model.with_attention(examples, read, model)
    fitted = judges.fit(extended, model, components, "Planted.", messages.append)
    weights = Weights.model_validate_json(fitted.weights.model_dump_json())
    assert len(weights.language_model.heads) == 2

    row = planted_row(99, "c", np.random.default_rng(1))
    units = row["reasoning"].split("\n\n")
    [output] = AttentionReader(tiny_model, None, "cpu", weights).read([("Problem 99", units)])
    evidence = Evidence("Problem 99", units, output)
    true = np.zeros((12, 12))
    for link in row["links"]:
        true[link["source"], link["target"]] = 1
    found = step_edges(evidence, range(12), weights) >= 0.4
    assert np.sum(found != true[np.triu_indices(12, 1)]) <= 2
    assert set(step_starts(evidence, weights, 4)) & set(row["boundaries"])
    assert any("domain planted" in line for line in report(fitted.predicted, weights.decision))
