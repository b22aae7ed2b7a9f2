"""The tutorial's commands print what it shows, and the docs' links lead somewhere."""

import re
import shlex

from rg_local.cli.main import main
from rg_local.results.measures import MEASURES
from tests.support.paths import ROOT

PAGES = [*ROOT.glob("*.md"), ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```\s+```text\n(.*?)```", page, re.S)
    assert len(blocks) == page.count("```sh") > 0
    for commands, shown in blocks:
        for command in commands.splitlines():
            assert main(shlex.split(command)[1:]) == 0
        printed = capsys.readouterr().out.splitlines()
        assert [line for line in shown.splitlines() if line not in printed] == []
    for name in ("overthinking/report.html", "overthinking/stats/figure-behaviours.pdf"):
        assert (tmp_path / name).exists()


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


def test_every_measure_is_documented():
    page = (ROOT / "docs/measures.md").read_text()
    assert [one.name for one in MEASURES if f"`{one.name}`" not in page] == []
