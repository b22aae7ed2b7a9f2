import pytest
from hypothesis import settings

import rg_local
from rg_local.config.offline import disable_telemetry
from rg_local.config.spec import ModelSpec
from tests.support.mock_server import MockServer
from tests.support.paths import write_rows
from tests.support.scripted import ScriptedEngine, WordEncoder

pytest_plugins = ["tests.support.tiny_model"]

disable_telemetry()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def encoder_folder(tmp_path):
    """Names an encoder without any download. It cannot be loaded."""
    folder = tmp_path / "encoder"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    return str(folder)


@pytest.fixture
def engine(monkeypatch):
    scripted = ScriptedEngine()

    def choose_scripted(cards, settings):
        return settings.model_copy(update={"judge": ModelSpec.parse("hf:scripted")})

    async def open_engine(settings):
        return scripted

    monkeypatch.setattr("rg_local.judges.llm.open_engine", open_engine)
    monkeypatch.setattr("rg_local.judges.auto.find_cards", list)
    monkeypatch.setattr("rg_local.judges.auto.chosen_for", choose_scripted)
    return scripted


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("rg_local.engines.http.FIRST_PAUSE", 0.01)
    mock = MockServer()
    yield mock
    mock.stop()


@pytest.fixture
def analyze(tmp_path, monkeypatch, encoder_folder):
    """Analyses rows with a bag-of-words encoder, into tmp_path/run."""
    monkeypatch.setattr("rg_local.judges.llm.Encoder", WordEncoder)

    def run(rows, out="run", file="traces.jsonl", **settings):
        path = write_rows(tmp_path / file, rows)
        settings.setdefault("encoder", encoder_folder)
        return rg_local.analyze(path, tmp_path / out, progress=False, **settings)

    return run
