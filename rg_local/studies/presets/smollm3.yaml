# The paper's four styles with a small real reasoning model, on a CPU or any GPU. On a CPU it needs
# 22 GB of memory. docs/measurements.md has its results.
dataset: gsm8k
limit: 12
styles: [zero-shot, minimal, concise, explanatory]
shots: [3]
# The model solves most problems, so a few tries give three exemplars.
exemplar_attempts: 6
exemplar_max_tokens: 768
sampling: {temperature: 0.6, top_p: 0.95, max_tokens: 1024}

targets:
  - model: vllm:HuggingFaceTB/SmolLM3-3B
    # Most CPUs are several times slower in bfloat16.
    engine_args: {enforce_eager: true, dtype: float32, block_size: 32}

judge: attention
