# The paper's judge. Its 8-bit weights take about 690 GB: one node of eight 141 GB cards.
# Eight 80 GB cards cannot hold it.
# Start with: serving/serve serving/judge-deepseek-v3.yaml
model: deepseek-ai/DeepSeek-V3-0324
tensor-parallel-size: 8
distributed-executor-backend: mp
max-model-len: 65536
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
