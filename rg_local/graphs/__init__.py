"""From edge estimates to a graph, its metrics and its picture. Start at `graph.py`."""
