import re

from tests.support.paths import ROOT


def documented_reward():
    """Runs the docs' block of code, and returns the names that it defines."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.S)
    names = {}
    exec(next(block for block in blocks if "def reward" in block), names)
    return names
