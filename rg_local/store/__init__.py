"""Writes and opens the files of a run folder. Start at `store.py`, then `journal.py`."""
