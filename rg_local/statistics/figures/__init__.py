"""Draws the statistics. Start at `draw.py`."""
