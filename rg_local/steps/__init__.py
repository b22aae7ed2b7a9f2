"""From units to steps: the paper's Algorithm 1."""
