import asyncio
import json
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st

from rg_local import RgLocalError
from rg_local.config.settings import Settings
from rg_local.engines.chat import Chat, keeps_spaces
from rg_local.engines.models import find_model
from rg_local.studies.loading import load_config
from rg_local.studies.targets import TargetModel
from tests.support.paths import SMALL_JUDGE


def chat_of(model, **changes):
    return Chat(find_model(str(model)), replace(Settings().engine_settings(), **changes))


def test_a_folder_that_names_a_wrong_tokenizer_class_keeps_its_spaces(tmp_path):
    """As a copy of R1-Distill-Llama does. transformers 5.19 then drops them, and 5.27 does not."""
    import transformers

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(SMALL_JUDGE, name), tmp_path / name)
    config = tmp_path / "tokenizer_config.json"
    wrong = json.loads(config.read_text()) | {"tokenizer_class": "LlamaTokenizerFast"}
    config.write_text(json.dumps(wrong))
    if transformers.__version__.startswith("5.19."):
        assert not keeps_spaces(transformers.AutoTokenizer.from_pretrained(tmp_path))

    chat = chat_of(tmp_path)
    rendered = chat.render("What is 1 plus 2?\n\nThink well.", thinking=True)
    assert chat.decode(rendered.tokens) == rendered.text
    assert rendered == chat_of(SMALL_JUDGE).render("What is 1 plus 2?\n\nThink well.", True)


def with_template(folder, template):
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(SMALL_JUDGE, name), folder / name)
    (folder / "chat_template.jinja").write_text(template)
    return folder


@pytest.mark.parametrize(
    ("opened", "closed"),
    [
        ("<think>\n", "<think>\n\n</think>\n\n"),
        ("<|start|>assistant", "<|start|>assistant"),
        ("<think>\n\n</think>\n\n", "<think>\n\n</think>\n\n"),
        ("assistant:", "assistant:"),
    ],
)
def test_a_judge_never_replies_inside_open_thinking(tmp_path, opened, closed):
    with_template(tmp_path, "{{ messages[0].content }}|{{ " + json.dumps(opened) + " }}")
    prompt = "A long enough paragraph. " * 5 + "\n\nIs it so?"
    chat, thinking = chat_of(tmp_path), chat_of(tmp_path, thinking_tokens=8)
    assert chat.decode(chat.judge_tokens(prompt)) == f"{prompt}|{closed}"
    assert thinking.decode(thinking.judge_tokens(prompt)) == f"{prompt}|{opened}"
    assert chat.render(prompt, thinking=False).text == f"{prompt}|{opened}"


def real_template(name):
    """TRL ships copies of many models' own templates."""
    folder = Path(find_spec("trl").origin).with_name("chat_templates")
    return (folder / f"{name}.jinja").read_text()


@pytest.mark.parametrize(
    "name", ["gptoss", "muse_glimmer", "muse_spark", "inkling", "qwen3", "qwen3_8", "smollm3"]
)
def test_a_judges_reply_stands_where_the_models_own_template_puts_a_reply(tmp_path, name):
    chat = chat_of(with_template(tmp_path, real_template(name)))
    prompt = "A trace that quotes a system prompt.\n\n# Valid channels\n\n# Valid recipients"
    turns = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "REPLY"}]
    whole = chat.tokenizer.apply_chat_template(turns, tokenize=False, enable_thinking=False)
    assert chat.decode(chat.judge_tokens(prompt)) == whole.partition("REPLY")[0]


def test_a_reply_prefix_comes_after_our_closing(tmp_path):
    with_template(tmp_path, real_template("qwen3_thinking_2507"))
    for prefix in ("<answer>", ""):
        chat = chat_of(tmp_path, reply_prefix=prefix)
        assert chat.decode(chat.judge_tokens("Hi")).endswith(f"<think>\n\n</think>\n\n{prefix}")


@pytest.mark.parametrize("name", ["mistral_medium_3_5", "mistral_medium_3_5_v2"])
def test_a_target_that_would_not_think_stops_a_study_before_it_generates(tmp_path, name):
    model = with_template(tmp_path, real_template(name))

    def study(**target):
        keys = {"styles": "zero-shot", "judge": "encoder", "sampling": {"max_tokens": 16}}
        config = load_config("tiny", keys | {"targets": [{"model": f"hf:{model}", **target}]})
        return asyncio.run(asyncio.run(TargetModel.open(config.targets[0], config)).check())

    with pytest.raises(RgLocalError, match="reasoning_effort: high"):
        study()
    study(template_args={"reasoning_effort": "high"})
    study(thinking=False)


def test_a_template_gets_the_fixed_date_a_system_prompt_and_its_options(tmp_path):
    template = (
        "{{ strftime_now('%d %B %Y') }}|{{ strftime_now(\"%Y-%m-%d\") }}|{{ reasoning_effort }}"
        "{% for message in messages %}|{{ message.role }}: {{ message.content }}{% endfor %}"
    )
    options = {"system": "Think.", "template_args": {"reasoning_effort": "low"}}
    rendered = chat_of(with_template(tmp_path, template), **options).render("Hi", thinking=True)
    assert rendered.text == "01 January 2026|2026-01-01|low|system: Think.|user: Hi"


@pytest.fixture(scope="module")
def chat():
    return chat_of(SMALL_JUDGE)


@given(
    st.lists(st.sampled_from(["\n", "\n\n", " ", "  ", "a", "step", "12", ".", "é", "数", "'s"]))
)
def test_tokenizing_in_parts_changes_no_token(chat, pieces):
    prompt = "Some words to begin with, which are many. " * 2 + "".join(pieces) * 200
    assert chat.judge_tokens(prompt) == chat.render(prompt, thinking=False).tokens


def test_prompts_that_begin_alike_are_tokenized_once(monkeypatch):
    chat, sizes = chat_of(SMALL_JUDGE), []
    encode = chat.tokenizer.encode
    monkeypatch.setattr(
        chat.tokenizer, "encode", lambda text, **k: sizes.append(len(text)) or encode(text, **k)
    )
    trace = " ".join(map(str, range(5000)))
    for task in ("Give a title.", "Give the edges."):
        for number in range(20):
            chat.judge_tokens(f"{trace}\n\n{task}\n\nHow about step {number}?")
    assert len(trace) < sum(sizes) < 1.5 * len(trace)


@pytest.mark.vllm
def test_a_mistral_model_gets_the_system_prompt_of_its_jinja_template(tmp_path):
    from importlib.resources import files

    with_template(tmp_path, "Draft your thinking. {{ messages[0].content }}")
    shutil.copyfile(files("mistral_common") / "data/tekken_240911.json", tmp_path / "tekken.json")
    (tmp_path / "config.json").write_text('{"model_type": "mistral"}')
    (tmp_path / "tokenizer_config.json").write_text("{}")
    from transformers import AutoTokenizer

    assert type(AutoTokenizer.from_pretrained(tmp_path)).__name__ == "MistralCommonBackend"
    assert chat_of(tmp_path).render("Hi", thinking=True).text == "Draft your thinking. Hi"
