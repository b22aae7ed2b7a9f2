import pytest

from rg_local.judges.learned.weights import LanguageModel


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a random Llama model with grouped heads, whose tokens are bytes."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaModel, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("tiny-model")
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<|im_start|>", eos_token="<|im_end|>"
    ).save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=258,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=4,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.2,
    )
    LlamaModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def kept():
    """Some heads of layer 0, none of layer 1, all of layer 2, and nothing of layer 3."""
    heads = [(0, 1), (0, 2), (2, 0), (2, 1), (2, 2), (2, 3)]
    return LanguageModel(name="tiny", revision="none", heads=heads, state_layers=[1])
