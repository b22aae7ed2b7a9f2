"""From edge estimates to a graph and its metrics."""
