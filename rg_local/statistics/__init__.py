"""Turns a run's measures into tables, significance tests and figures.

Read `stats` first, the entry point, then `results`, which holds the records that it returns.
"""
