import pytest
from hypothesis import settings

import rg_local
from rg_local.config.offline import disable_telemetry
from rg_local.engines import http
from rg_local.judges.choose import JUDGES
from tests.support.mock_server import MockServer
from tests.support.paths import write_rows
from tests.support.scripted import SCRIPTED, ScriptedEngine, word_judge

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
    """A scripted engine, which the judge `SCRIPTED` is given."""
    scripted = ScriptedEngine()
    monkeypatch.setitem(JUDGES, "hf", word_judge(scripted))
    return scripted


@pytest.fixture
def server(monkeypatch):
    """The scripted judge behind HTTP. A judge on it has the bag-of-words encoder."""
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.01)
    monkeypatch.setitem(JUDGES, "server", word_judge())
    mock = MockServer()
    yield mock
    mock.stop()


@pytest.fixture
def analyze(tmp_path, request, encoder_folder):
    """Analyses rows into tmp_path/run, with the scripted engine if the test has one."""
    defaults = {"encoder": encoder_folder, "progress": False}
    if "engine" in request.fixturenames:
        defaults["judge"] = SCRIPTED

    def run(rows, out="run", file="traces.jsonl", **settings):
        path = write_rows(tmp_path / file, rows)
        return rg_local.analyze(path, tmp_path / out, **defaults | settings)

    return run
