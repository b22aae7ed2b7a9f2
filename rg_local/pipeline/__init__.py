"""Takes traces through the stages. Start at `analyze.py`, which calls `runner.py`."""
