"""From steps to edge estimates: the paper's Algorithm 2."""
