"""One trace's result, the table of measures, and the rows and summaries made from them.

Start at `result.py`.
"""
