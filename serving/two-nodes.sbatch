#!/usr/bin/env bash
# The paper's judge on two nodes. Submit it from the folder that holds serving/, in the environment
# that has vLLM. Arguments are those of serving/serve-nodes, after the configuration:
#
#   sbatch serving/two-nodes.sbatch --model models/deepseek-ai/DeepSeek-V3-0324 -- \
#       rg-local analyze traces.jsonl --out run/ --judge http://127.0.0.1:8000/v1
#
#SBATCH --job-name=rg-local-judge
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:8
#SBATCH --cpus-per-task=32
#SBATCH --mem=0
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
exec serving/serve-nodes serving/judge-deepseek-v3-two-nodes.yaml "$@"
