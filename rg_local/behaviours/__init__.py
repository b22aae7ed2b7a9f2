"""What a trace's text does: its behaviours, the history of its answer, and its repetition.

Start at `records.py`. All offsets count characters of `Trace.text`.
"""
