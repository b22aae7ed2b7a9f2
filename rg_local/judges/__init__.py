"""Judges: whatever turns a trace into steps, and its steps into edges. Start at `base.py`."""
