# The paper's four styles with a small real reasoning model. docs/measurements.md has its results.
dataset: gsm8k
limit: 12
styles: [zero-shot, minimal, concise, explanatory]
shots: [3]
# The model solves most problems, so a few tries give three exemplars.
exemplar_attempts: 10
exemplar_max_tokens: 1024
sampling: {temperature: 0.6, top_p: 0.95, max_tokens: 1536}

targets:
  - model: vllm:HuggingFaceTB/SmolLM3-3B
    # On a CPU with no bfloat16 instructions, `dtype: float32` is faster, and needs 22 GB.
    engine_args: {enforce_eager: true, block_size: 32}

judge: attention
