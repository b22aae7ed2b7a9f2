"""The record of one trace, and how its text splits into parts. Start at `record.py`."""
