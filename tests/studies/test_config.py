import pytest

from rg_local import RgLocalError, study
from rg_local.studies.loading import PRESETS, load_config
from rg_local.studies.materials import gather_materials


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shot": 3}, "Did you mean shots"),
        ({"shots": [-1]}, "shots.0"),
        ({"styles": ["verbose"]}, "'explanatory'"),
        ({"targets": ["Qwen/Qwen3-8B"]}, "write vllm:MODEL"),
        ({"targets": [{"model": "hf:x", "context": 5}]}, "context"),
        ({"repeats": 2, "sampling": {"temperature": 0}}, "would be copies"),
        ({"analysis": {"context": 4096}}, "belongs under `judge`"),
        ({"analysis": {"candidate": 4}}, "Did you mean candidates"),
        ({"grader": "encoder"}, "must name an LLM"),
    ],
)
def test_a_bad_config_names_its_fault(keys, message):
    with pytest.raises(RgLocalError, match=message):
        load_config("tiny", keys)


def test_a_config_extends_another_and_its_paths_are_its_own(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'extends = "24gb"\ndataset = "p.csv"\ntargets = ["hf:./m"]\n[analysis]\nprompts = "p"'
    )
    config = load_config(path, {"limit": 7})
    assert (config.repeats, config.limit) == (2, 7)
    assert (config.dataset.source, config.analysis["prompts"], config.targets[0].model.text) == (
        *(f"{tmp_path}/p.csv", f"{tmp_path}/p", f"hf:{tmp_path}/m"),
    )
    path.write_text('extends = "mine.toml"')
    with pytest.raises(RgLocalError, match="extends itself"):
        load_config(path, {})


@pytest.mark.parametrize("preset", ["paper", "paper-80gb"])
def test_the_papers_grid(preset, tmp_path, monkeypatch):
    config = load_config(preset, {})
    assert [len(config.conditions_of(target)) for target in config.targets] == [3, 3, 3, 16]
    assert {config.sampling_of(target).temperature for target in config.targets} == {0}
    monkeypatch.setattr("rg_local.judges.auto.find_cards", list)
    for judge in ("auto", "encoder"):
        with pytest.raises(RgLocalError, match="needs an LLM judge"):
            study(preset, tmp_path, judge=judge)


def test_the_tiny_preset_needs_no_other_data():
    materials = gather_materials(load_config("tiny", {}))
    assert (len(materials.problems), len(materials.pool)) == (4, 4)
    assert set(PRESETS) == {"paper", "paper-80gb", "24gb", "smollm3", "tiny"}
