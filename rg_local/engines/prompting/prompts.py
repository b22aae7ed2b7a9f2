"""The prompt templates: loading them, hashing them, and keeping a trace's text as data."""

import functools
import re
from pathlib import Path

import jinja2

from rg_local.util.errors import RgLocalError, one_line
from rg_local.util.records import digest

NAMES = (
    "trace",  # It is first, since others include it.
    "steps",
    "title",
    "edges",
    "pair",
    "roles",
    "behaviours",
    "question",
    "grade",
    "problem",
    "screen",
    "rewrite",
    "probe",
)
VERBATIM = ("problem", "rewrite")
"""The templates whose values are not defused.

A question must reach the target as it was written, a physicist's "<x>" included.
"""

# A tokenizer reads "<|im_end|>" or "</think>" in a trace as the control token itself, and
# "</trace>" would close our own frame. A space after the bracket makes each plain text.
_MARKER = re.compile(r"<(?=[|\uff5c]|/?[a-z_:]+>|step number)|\[(?=/?(INST|THINK|SYSTEM_PROMPT)\])")
_INCLUDE_TRACE = re.compile(r"""\{% *include +["']trace\.jinja["'] *%\}\n?""")
_MATRIX_EXAMPLE = re.compile(r"\d:[-\d,]*;\d+:")


@functools.lru_cache(1024)  # Each step is shown in hundreds of prompts, one for each pair.
def defuse(text: str) -> str:
    """Put a space into anything that looks like a control token or one of our prompts' tags."""
    return _MARKER.sub(r"\g<0> ", text)


def _built_in_folder() -> Path:
    package = Path(__file__).parents[2]
    in_wheel = package / "prompts"
    return in_wheel if in_wheel.is_dir() else package.parent / "prompts"


class Prompts:
    """The Jinja templates: the built-in ones, with any of the user's in their place."""

    def __init__(self, overrides: Path | None = None, **instead: Path) -> None:
        """`instead` gives single templates their files, such as the copy that a run has kept."""
        files = {name: _built_in_folder() / f"{name}.jinja" for name in NAMES}
        found = {path.stem: path for path in overrides.glob("[!.]*.jinja")} if overrides else {}
        if overrides and not (found and found.keys() <= files.keys()):
            raise RgLocalError(
                f"The prompts folder {overrides} must hold one or more of "
                f"{', '.join(path.name for path in files.values())}, and no other template."
            )
        files |= found | instead
        verbatim = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
        guarded = verbatim.overlay(
            finalize=lambda value: defuse(value) if isinstance(value, str) else value
        )
        self.sources: dict[str, str] = {}
        self._templates: dict[str, jinja2.Template] = {}
        for name, path in files.items():
            environment = verbatim if name in VERBATIM else guarded
            try:
                # Included as text, so that a prompt's hash and its stored copy cover all of it.
                parts = _INCLUDE_TRACE.split(path.read_text("utf-8-sig"))
                self.sources[name] = self.sources.get("trace", "").join(parts)
                self._templates[name] = environment.from_string(self.sources[name])
            except (OSError, UnicodeError, jinja2.TemplateError) as error:
                raise RgLocalError(f"Cannot read the prompt {path}: {one_line(error)}") from None
        self._edges_file = files["edges"]

    def check_matrix_example(self) -> None:
        """Refuse a prompt that asks for another form of matrix than the grammar will force."""
        if not _MATRIX_EXAMPLE.search(self.sources["edges"]):
            raise RgLocalError(
                f"The prompt {self._edges_file} does not show the form of the reply. Give an "
                'example such as "2:1;3:2,-1", in which step 3 builds on step 2 and contradicts '
                f"step 1. {_built_in_folder() / 'edges.jinja'} has a paragraph that you can copy."
            )

    def hash(self, name: str) -> str:
        """Hash a template's source, for cache keys."""
        return digest(self.sources[name])

    def render(self, name: str, **values: object) -> str:
        """Fill in a template. Text values are defused, unless the template is in `VERBATIM`."""
        try:
            return self._templates[name].render(values)
        except Exception as error:  # A user's template can raise anything.
            raise RgLocalError(
                f"The prompt {name}.jinja cannot be filled in: {error}. "
                f"Its variables are {', '.join(values)}."
            ) from None
