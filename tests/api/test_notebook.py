"""The notebook in examples/, run by a real kernel, and the code in the docs."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.paths import ROOT

pytestmark = pytest.mark.heavy


def test_the_notebook_goes_from_a_string_and_a_frame_to_a_picture_and_a_table():
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    NotebookClient(
        notebook, timeout=900, resources={"metadata": {"path": ROOT / "examples"}}
    ).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    pictures = [data["image/svg+xml"] for data in shown if "image/svg+xml" in data]
    pages = "".join(data.get("text/html", "") for data in shown)
    assert len(pictures) == 2 and all("Is built on or corrected" in svg for svg in pictures)
    for text in (
        "A run of 4 traces",
        'class="dataframe"',
        "coin-flips",
        "Your measures",
        "waits",
    ):
        assert text in pages


def test_the_examples_of_extending_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / "docs/extending.md").read_text()
    names = {}
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code, names)
    assert names["run"].summary().ok == 4
    assert "custom:chain-1" in (tmp_path / "traces.csv").read_text()
    assert names["table"].waits.sum() > 0
