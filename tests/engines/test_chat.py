import json
import shutil

from huggingface_hub import hf_hub_download

from rg_local.engines.chat import Chat, keeps_spaces
from rg_local.engines.models import find_model
from tests.support.paths import SMALL_JUDGE


def test_a_folder_that_names_a_wrong_tokenizer_class_keeps_its_spaces(tmp_path):
    """As a copy of R1-Distill-Llama does."""
    from transformers import AutoTokenizer

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(SMALL_JUDGE, name), tmp_path / name)
    config = tmp_path / "tokenizer_config.json"
    wrong = json.loads(config.read_text()) | {"tokenizer_class": "LlamaTokenizerFast"}
    config.write_text(json.dumps(wrong))
    assert not keeps_spaces(AutoTokenizer.from_pretrained(tmp_path))

    chat = Chat(find_model(str(tmp_path)), {})
    rendered = chat.render("What is 1 plus 2?\n\nThink well.", thinking=True)
    assert chat.decode(rendered.tokens) == rendered.text
    assert rendered == Chat(find_model(SMALL_JUDGE), {}).render(
        "What is 1 plus 2?\n\nThink well.", True
    )
