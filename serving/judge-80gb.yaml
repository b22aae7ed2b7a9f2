# One 80 GB card: about 34 GB of 8-bit weights, and 8.6 GB of cache for one full context.
# The 16-bit weights (66 GB) would leave almost nothing for the cache.
# Start with: serving/serve serving/judge-80gb.yaml
model: Qwen/Qwen3-32B-FP8
max-model-len: 32768
# Leaves room for the sentence encoder on the same card.
gpu-memory-utilization: 0.9
max-num-seqs: 256

host: 127.0.0.1
port: 8000
# Sampling values come from each request, never from the model's own defaults.
generation-config: vllm
enable-prefix-caching: true
# Without this, a model with sliding-window layers reads each trace several times.
prefix-cache-retention-interval: None
# Lets rg-local report how many prompt tokens came from the cache.
enable-prompt-tokens-details: true
structured-outputs-config:
  backend: outlines
