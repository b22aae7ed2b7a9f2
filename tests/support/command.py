"""rg-local as a process of its own, with the bag-of-words encoder and short pauses."""

import os
import sys
import time

import pytest

from tests.support.paths import ROOT

_MAIN = f"""
import sys
sys.path.append({str(ROOT)!r})
from rg_local.judges.choose import JUDGES
from rg_local.cli.main import main
from rg_local.engines import http
from tests.support.scripted import word_judge
JUDGES.update(dict.fromkeys(("server", "vllm", "hf"), word_judge()))
http.FIRST_PAUSE = 0.01
sys.exit(main())
"""
COMMAND = [sys.executable, "-c", _MAIN]


def wait_for(condition, process=None, seconds=600, pause=0.2):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, "the process ended"
        assert time.monotonic() < deadline
        time.sleep(pause)


def require(available, what):
    """CI installs everything, so there a test may not be skipped."""
    if not available:
        (pytest.fail if os.environ.get("RG_LOCAL_CI") else pytest.skip)(f"this needs {what}")
