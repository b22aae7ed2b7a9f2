# The paper's grid on one 80 GB card. It departs from the paper twice: the judge is Qwen3-32B, and
# that model has 8-bit weights, as a target too, since its 16-bit ones leave no room for a cache.
extends: paper

targets:
  - vllm:deepseek-ai/DeepSeek-R1-Distill-Llama-8B
  - vllm:deepseek-ai/DeepSeek-R1-Distill-Qwen-14B
  - model: vllm:Qwen/Qwen3-32B-FP8
    context: 65536
    engine_args:
      hf_overrides:
        max_position_embeddings: 65536
        rope_parameters:
          {rope_type: yarn, factor: 2.0, original_max_position_embeddings: 32768, rope_theta: 1000000}
  - model: vllm:deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
    styles: [minimal, concise, explanatory]
    shots: [0, 1, 2, 3, 5, 8]

judge:
  model: vllm:Qwen/Qwen3-32B-FP8
  context: 40960
