"""Real TRL trains a real small model on our rows, and with the documented reward."""

import math

import pytest

from tests.support.paths import SMALL_JUDGE
from tests.support.reward import documented_reward
from tests.support.solutions import CHECKS, DERIVATION, QUESTION, output, row

pytestmark = pytest.mark.heavy


@pytest.fixture
def one_step(tmp_path):
    return {
        "output_dir": str(tmp_path / "trained"),
        "max_steps": 1,
        "use_cpu": True,
        "bf16": False,
        "optim": "sgd",
        "gradient_checkpointing": False,
        "save_strategy": "no",
        "logging_steps": 1,
        "disable_tqdm": True,
        "model_init_kwargs": {"dtype": "float32"},
    }


@pytest.fixture
def dataset(select, tmp_path):
    from datasets import load_dataset

    def load(**arguments):
        select([row()], cut=True, for_model=SMALL_JUDGE, **arguments)
        files, cache = str(tmp_path / "out.jsonl"), str(tmp_path / "cache")
        return load_dataset("json", data_files=files, split="train", cache_dir=cache)

    return load


def test_sft(dataset, one_step):
    from trl import SFTConfig, SFTTrainer

    trainer = SFTTrainer(SMALL_JUDGE, SFTConfig(**one_step), train_dataset=dataset())
    trainer.train()
    seen = trainer.processing_class.decode(trainer.train_dataset[0]["input_ids"])
    assert f"assistant\n{output(DERIVATION)}<|im_end|>" in seen
    assert trainer.state.log_history[0]["grad_norm"] > 0


def test_dpo(dataset, one_step):
    from trl import DPOConfig, DPOTrainer

    rows = dataset(format="pairs")
    trainer = DPOTrainer(SMALL_JUDGE, args=DPOConfig(**one_step), train_dataset=rows)
    loss = trainer.train().training_loss
    chosen, rejected = (
        trainer.processing_class.decode(trainer.train_dataset[0][f"{side}_ids"])
        for side in ("chosen", "rejected")
    )
    assert chosen.startswith(output(DERIVATION)) and CHECKS[-1] in rejected
    assert loss == pytest.approx(math.log(2), abs=0.01)
    assert trainer.state.log_history[0]["grad_norm"] > 0


def test_grpo(one_step):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    rows = Dataset.from_list([{"prompt": [{"role": "user", "content": QUESTION}], "gold": "183"}])
    sizes = {"num_generations": 2, "per_device_train_batch_size": 2, "max_completion_length": 12}
    config = GRPOConfig(**one_step, **sizes)
    trainer = GRPOTrainer(SMALL_JUDGE, documented_reward()["reward"], config, train_dataset=rows)
    trainer.train()
    # This model does not think, so it earns nothing. `test_measure.py` has what earns more.
    assert trainer.state.log_history[0]["reward"] == 0
