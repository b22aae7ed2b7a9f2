"""The commands of the README and the guides run, and the docs' links lead somewhere."""

import re
import shlex

import pytest

from rg_local.cli.main import _parser, main
from rg_local.results.measures import MEASURES
from tests.support.paths import ROOT

PAGES = [*ROOT.glob("*.md"), ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]

NEEDS_A_GPU = re.compile(r"vllm:|24gb|80gb|check-gpu|--partition gpu|--nv")
"""These need a GPU, or the models of a study for one. Only their flags are checked."""
NOT_OURS_TO_RUN = re.compile(
    r"pip install|scripts/test|rsync|source|docker|apptainer|python3.12 bundle/install.py"
)
"""Other tools, these tests themselves, and the installer, which tests/bundles runs."""


def command_blocks(page):
    """Yield the commands of each block, and the lines that the page says they print."""
    pattern = r"```sh\n(.*?)```(?:\s+```text\n(.*?)```)?"
    for commands, shown in re.findall(pattern, page.read_text(), re.S):
        lines = commands.replace("\\\n", " ").splitlines()
        yield [shlex.split(line, comments=True) for line in lines], shown.splitlines()


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("tutorial", "save-tokens", "went-wrong", "cluster")),
        pytest.param("docs/training.md", marks=pytest.mark.heavy),
        pytest.param("docs/reproduce.md", marks=pytest.mark.heavy),
    ],
)
def test_the_commands_run_and_print_what_the_page_shows(name, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    ran = 0
    for commands, shown in command_blocks(ROOT / name):
        for words in commands:
            line, is_ours = " ".join(words), words[0] in ("rg-local", "scripts/rg-local")
            if is_ours and not NEEDS_A_GPU.search(line):
                assert main(words[1:]) == 0, line
                ran += 1
            elif is_ours:
                _parser().parse_args(words[1:])
            else:
                assert NEEDS_A_GPU.search(line) or NOT_OURS_TO_RUN.match(line)
        printed = capsys.readouterr().out.splitlines()
        assert [line for line in shown if line not in printed] == []
    named = re.findall(r"`((?:run|overthinking)/[\w/-]+\.\w+)`", (ROOT / name).read_text())
    assert ran and [path for path in named if not (tmp_path / path).exists()] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_measure_is_documented():
    page = (ROOT / "docs/measures.md").read_text()
    assert [one.name for one in MEASURES if f"`{one.name}`" not in page] == []
