"""What other programs rely on: the public names, a light import, and paths that are stored."""

import ast
import importlib.metadata
import inspect
import pickle
import subprocess
import sys
from collections import Counter

import rg_local
from tests.support.paths import ROOT

RELEASED = {
    "analyze": "inputs out config name limit shard progress",
    "study": "config out stage shard progress",
    "stats": "run out models conditions tokenizer include_truncated draws seed measures by "
    "baseline where",
    "report": "run out text traces_per_file tokenizer include_truncated progress",
    "open_run": "folder analysis tau_pos tau_neg",
    "calibrate": "labels config progress",
    "compare": "one other",
    "graph": "text question config progress",
    "load_judge": "judge config",
    "export": "run out format table ids text details measures",
    "select": "run out by lowest per_problem share where format include_truncated seed measures",
}


def test_released_functions_keep_their_arguments_in_order():
    for name, arguments in RELEASED.items():
        found = list(inspect.signature(getattr(rg_local, name)).parameters)
        assert found[: len(arguments.split())] == arguments.split()


def test_every_public_name_is_documented():
    reference = (ROOT / "docs/reference.md").read_text()
    for name in rg_local.__all__:
        assert getattr(rg_local, name).__doc__ and name in dir(rg_local)
        assert f"| `{name}" in reference


def test_every_definition_without_an_underscore_has_a_docstring():
    """Methods are left to judgement, since many only implement an interface."""
    lacking = [
        f"{path.relative_to(ROOT)}: {node.name}"
        for path in (ROOT / "rg_local").rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        and not (node.name.startswith("_") or ast.get_docstring(node))
        and "overload" not in map(ast.unparse, node.decorator_list)
    ]
    assert not lacking


def test_the_vllm_plugin_loads_three_of_our_modules_and_no_heavy_library():
    [plugin] = importlib.metadata.distribution("rg-local").entry_points.select(
        group="vllm.general_plugins"
    )
    # An environment's installed metadata keeps this path until it is reinstalled.
    assert plugin.value == "rg_local.engines.fast_grammars:patch_vllm"
    script = (
        f"import sys; from {plugin.module} import {plugin.attr}\n"
        "print(*sorted(m for m in sys.modules if m.startswith(('rg_local', 'numpy', 'pydantic'))))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert loaded == ["rg_local", "rg_local.engines", "rg_local.engines.fast_grammars"]


def test_a_slurm_task_that_was_queued_before_an_upgrade_still_loads():
    queued = b"crg_local.slurm.task\nTask\n)\x81}Vcommands\n(l(lV--version\naasb."
    task = pickle.loads(queued)
    assert task.commands == [["--version"]]
    task()


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in (ROOT / "rg_local").rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
