"""The HTML around a report's data."""

import base64
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

FOLDER = Path(__file__).with_name("page")
STYLES = ("base", "lists", "trace")
SCRIPTS = (
    *("dom", "state", "data", "labels", "typeset", "phrases"),  # What all views use
    *("measure", "backbone", "edits"),  # What the page computes
    *(
        "bar",
        "probes",
        "graph",
        "picture",
        "inspector",
        "editing",
        "reader",
        "header",
        "pane",
        "trace",
    ),
    *("search", "list", "problems", "departures", "problem", "overview", "app"),
)


class Document:
    """Produces the HTML of a report file: the head, a block for each trace, and then the tail."""

    def __init__(self) -> None:
        from rg_local.util.plotting import BEHAVIOUR_COLOURS

        styles = [(FOLDER / f"{name}.css").read_text("utf-8") for name in STYLES]
        styles += [f".is-{name} {{ --kind: {rgb}; }}" for name, rgb in BEHAVIOUR_COLOURS.items()]
        self._style = "\n".join(styles)
        parts = [(FOLDER / f"{name}.js").read_text("utf-8") for name in SCRIPTS]
        self._script = "\n".join(['"use strict";', *parts])

    def head(self) -> str:
        """Return the start of the page, with its styles and its content security policy."""
        # The second line of defence: even markup that got in could neither run nor load anything.
        policy = (
            f"default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; "
            f"style-src '{_hash(self._style)}'; script-src '{_hash(self._script)}'"
        )
        return (
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            '<meta name="generator" content="rg-local">\n'
            '<link rel="icon" href="data:,">\n<title>rg-local report</title>\n'
            f"<style>{self._style}</style>\n</head>\n<body>\n"
            '<div id="app"><p class="page">Opening the report. It needs JavaScript, and a browser '
            "from 2024 or later.</p></div>\n"
        )

    def block(self, name: str, packed: str) -> str:
        """Wrap a packed trace or problem in an element that the browser does not run."""
        return f'<script type="text/plain" id="{name}">{packed}</script>\n'

    def tail(self, index: Mapping[str, object]) -> str:
        """Return the end of the page, with the index as JSON and the scripts."""
        data = json.dumps(index, separators=(",", ":")).replace("<", "\\u003c")
        return (
            f'<script type="application/json" id="index">{data}</script>\n'
            f"<script>{self._script}</script>\n</body>\n</html>\n"
        )


def is_report(path: Path) -> bool:
    """Whether rg-local wrote this HTML file, judging by its generator tag."""
    with path.open("rb") as file:
        return b'<meta name="generator" content="rg-local">' in file.read(1000)


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
