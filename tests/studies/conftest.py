import pytest
import yaml

import rg_local
from tests.support.mock_server import MockServer
from tests.support.paths import write_rows
from tests.support.problems import sums


@pytest.fixture
def target():
    mock = MockServer()
    mock.models = [{"id": "target", "root": "org/adder", "max_model_len": 8192}]
    yield mock
    mock.stop()


@pytest.fixture
def config(tmp_path, target, server, encoder_folder, monkeypatch):
    """Four sums, of which the target gets one wrong, in seven cells."""
    write_rows(tmp_path / "test.jsonl", sums(range(1, 5)))
    write_rows(tmp_path / "train.jsonl", sums(range(100, 140)))
    values = {
        "dataset": "test.jsonl",
        "exemplars": "train.jsonl",
        "targets": [target.url],
        "shots": [1, 2],
        "sampling": {"max_tokens": 2000},
        "judge": server.url,
        "analysis": {
            "encoder": encoder_folder,
            "candidates": 1,
            "min_samples": 2,
            "max_samples": 2,
        },
    }
    (path := tmp_path / "study.yaml").write_text(yaml.safe_dump(values))
    return path


@pytest.fixture
def study(config, tmp_path):
    return lambda **keys: rg_local.study(config, tmp_path / "run", progress=False, **keys)
