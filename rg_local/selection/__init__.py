"""Chooses among traces, says how good the choice is, and writes it. Start at `select.py`."""
