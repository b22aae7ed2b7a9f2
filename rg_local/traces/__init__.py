"""Reads the user's files, datasets and Python objects into `Trace` records.

Read `record` first, then `read`, the entry point. `files` turns bytes into rows, `layouts` finds a
row's fields, and `convert` turns the row into traces.
"""
