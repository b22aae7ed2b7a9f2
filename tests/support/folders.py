"""Looks into a run folder, without the code under test."""

import json
from collections import Counter

import rg_local


def stored(run, stage):
    """How often each key has a whole record."""
    keys = Counter()
    for path in (run / stage).rglob("*.jsonl"):
        lines = path.read_bytes().split(b"\n")[:-1]
        keys.update(json.loads(line)["key"] for line in lines)
    return keys


def stored_twice(run):
    stages = ("generations", "traces", "steps", "edges")
    return [key for stage in stages for key, count in stored(run, stage).items() if count > 1]


def export(run):
    return [result.to_dict(details=True) for result in rg_local.open_run(run)]
