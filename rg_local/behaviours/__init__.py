"""What a trace's text does: its sentences' labels, its repetition, and the user's own questions.

Start at `records.py`. All offsets count characters of `Trace.text`.
"""
