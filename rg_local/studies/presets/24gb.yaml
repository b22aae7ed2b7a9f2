# The paper's question on one 24 GB card, with smaller models and a dataset that is not gated.
# Repeats give problems with both right and wrong traces, which can be compared with each other.
dataset: math-500
limit: 100
styles: [zero-shot, minimal, concise, explanatory]
shots: [1, 3]
repeats: 2
sampling: {temperature: 0.6, top_p: 0.95, max_tokens: 16384}
exemplar_max_tokens: 4096

targets:
  - vllm:deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B
  - vllm:deepseek-ai/DeepSeek-R1-Distill-Qwen-7B

judge:
  model: vllm:Qwen/Qwen3-14B-AWQ
  context: 32768
