# Every stage in a few minutes on a CPU. It tests the machinery, and its numbers mean nothing:
# the model can neither reason nor judge. Both data files are model-written.
dataset: tiny-problems.jsonl
limit: 4
# The target solves too few problems to write its own.
borrowed_traces: tiny-traces.jsonl
styles: [zero-shot, minimal, concise, explanatory]
shots: [1, 2]
sampling: {temperature: 0.6, max_tokens: 256}

targets:
  - model: vllm:HuggingFaceTB/SmolLM2-135M-Instruct
    engine_args: {enforce_eager: true, dtype: float32}

judge:
  model: vllm:HuggingFaceTB/SmolLM2-135M-Instruct
  context: 4096
  engine_args: {enforce_eager: true, dtype: float32}
analysis:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  candidates: 2
  min_samples: 2
  max_samples: 2
