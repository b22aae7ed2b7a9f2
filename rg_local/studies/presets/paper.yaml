# The paper's grid, for one node of eight 141 GB cards, which its judge needs.
# The paper does not state the shots, the generation limit or the exemplars. Those are ours.
dataset: gpqa-diamond
styles: [zero-shot, concise, explanatory]
shots: [3]
sampling: {temperature: 0, top_p: 1, max_tokens: 32768}
# So that three exemplars and a whole reply fit in 65,536 tokens, and eight in 131,072.
exemplar_max_tokens: 8192

targets:
  - vllm:deepseek-ai/DeepSeek-R1-Distill-Llama-8B
  - vllm:deepseek-ai/DeepSeek-R1-Distill-Qwen-14B
  - model: vllm:Qwen/Qwen3-32B
    # Its own 40,960 tokens leave no room for long exemplars, so YaRN extends them, in all cells.
    context: 65536
    engine_args:
      tensor_parallel_size: 2
      hf_overrides:
        max_position_embeddings: 65536
        rope_parameters:
          {rope_type: yarn, factor: 2.0, original_max_position_embeddings: 32768, rope_theta: 1000000}
  # The sweep of Figures 5 to 8.
  - model: vllm:deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
    styles: [minimal, concise, explanatory]
    shots: [0, 1, 2, 3, 5, 8]

judge:
  model: vllm:deepseek-ai/DeepSeek-V3-0324
  context: 65536
  engine_args: {tensor_parallel_size: 8}
needs_llm_judge: true
