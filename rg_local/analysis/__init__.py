"""The stages that turn inputs into a run folder of graphs. Start at `analyze.py`."""
