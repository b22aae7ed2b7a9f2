"""Clusters a trace's units into titled steps: the paper's Algorithm 1. Read `sampling` first."""
