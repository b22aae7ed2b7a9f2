import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "traces.jsonl"
SMALL_JUDGE = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def real_data(name):
    folder = os.environ.get("RG_LOCAL_DATA")
    if not folder:
        pytest.skip("RG_LOCAL_DATA does not name a folder of real traces")
    return Path(folder) / name


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def fault(name):
    """A small model-written input that was once counted, read or scored wrongly."""
    return ROOT / "tests/fixtures/faults" / name
