"""Reads the user's files, datasets and Python objects into `Trace` records.

Start at `read.py`. `files/` turns bytes into rows, `layouts/` and `roles/` find a row's fields, and
`convert.py` turns the row into traces.
"""
