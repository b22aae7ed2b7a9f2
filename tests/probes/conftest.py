import pytest

import rg_local
from tests.support import believer


@pytest.fixture
def target(server):
    server.models = [{"id": "target", "root": "org/traces", "max_model_len": 8192}]
    server.target = believer.roll_out
    return server


@pytest.fixture
def probe(analyze, engine, target):
    """Analyses rows, and probes them with the scripted target."""

    def run(rows, **settings):
        return rg_local.probe(analyze(rows), **{"target": target.url, "progress": False} | settings)

    return run
