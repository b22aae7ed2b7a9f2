"""Results in the formats of other tools. Start at `export.py`."""
