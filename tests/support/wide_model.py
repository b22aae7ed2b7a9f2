"""A tiny Qwen3 with random weights and a real vocabulary of 150,000 tokens.

Grammar compile time grows with the vocabulary, so SmolLM2's 49,000 tokens hide time-outs that
every Qwen user would meet. The vocabulary is the one in mistral_common, which vLLM installs.
"""

import base64
import json
from importlib.resources import files

TEMPLATE = (
    "<|im_start|>user\n{{ messages[0].content }}<|im_end|>\n<|im_start|>assistant\n<think>\n"
    "{% if not enable_thinking %}\n</think>\n\n{% endif %}"
)


def build(folder, model_type="qwen3", **changes):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast
    from transformers.convert_slow_tokenizer import TikTokenConverter

    tekken = json.loads((files("mistral_common") / "data/tekken_240911.json").read_bytes())
    converter = TikTokenConverter(pattern=tekken["config"]["pattern"])
    ranks = {base64.b64decode(token["token_bytes"]): token["rank"] for token in tekken["vocab"]}
    converter.load_tiktoken_bpe = lambda _: ranks
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=converter.converted(),
        eos_token="<|im_end|>",
        bos_token="<|im_start|>",
        chat_template=TEMPLATE,
    )
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    assert len(tokenizer) > 150_000
    tokenizer.save_pretrained(folder)

    torch.manual_seed(0)
    sizes = {
        "vocab_size": 150_016,
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "head_dim": 64,
        "max_position_embeddings": 32768,
    }
    end = tokenizer.eos_token_id
    config = AutoConfig.for_model(
        model_type, **sizes | changes, tie_word_embeddings=True, eos_token_id=end
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)
