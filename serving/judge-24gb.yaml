# One 24 GB card: about 10 GB of 4-bit weights, and 5.4 GB of cache for one full context.
# Start with: serving/serve serving/judge-24gb.yaml
model: Qwen/Qwen3-14B-AWQ
max-model-len: 32768
# Leaves room for the sentence encoder on the same card.
gpu-memory-utilization: 0.85
max-num-seqs: 64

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
