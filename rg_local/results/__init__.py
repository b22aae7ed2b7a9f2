"""Reads a run back: `Run`, `Result`, `Graph`, the table of measures, and flat tables.

Start at `run.py`, then `result.py`.
"""
