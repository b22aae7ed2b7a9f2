"""Runs a study: target models by prompt styles by shot counts, from problems to statistics.

Read `config` first, then `study`, the entry point. `preparation` fixes the questions and the
exemplars, and `grid` generates the traces.
"""
