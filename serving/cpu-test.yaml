# For tests without a GPU. This model exercises the machinery, and its graphs mean nothing.
# Start with: scripts/cpu-vllm serve
model: HuggingFaceTB/SmolLM2-135M-Instruct
# Pinned, so that a change on the hub cannot change what the tests run.
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
max-model-len: 8192
dtype: float32
enforce-eager: true
# vLLM 0.32 on a CPU crashes when it splits the prompt of a seeded request.
# Its parser drops `enable-chunked-prefill: false` in silence, hence this spelling.
no-enable-chunked-prefill: true
max-num-batched-tokens: 8192

host: 127.0.0.1
port: 8132
# Sampling values come from each request, never from the model's own defaults.
generation-config: vllm
enable-prefix-caching: true
# Lets rg-local report how many prompt tokens came from the cache.
enable-prompt-tokens-details: true
structured-outputs-config:
  backend: outlines
