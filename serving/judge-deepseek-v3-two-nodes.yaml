# The paper's judge on two nodes of eight 80 GB cards. Each node holds half of the layers, and each
# card 43 GB of their 8-bit weights.
# Start with: sbatch serving/two-nodes.sbatch
model: deepseek-ai/DeepSeek-V3-0324
tensor-parallel-size: 8
pipeline-parallel-size: 2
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
