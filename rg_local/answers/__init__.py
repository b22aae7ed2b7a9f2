"""A trace's answer: finding it, comparing it with the gold, and following it through the reasoning.

Start at `final.py`, then `grader.py` for the grade and `history.py` for the earlier answers.
"""
