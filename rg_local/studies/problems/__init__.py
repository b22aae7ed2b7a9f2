"""Reads the problems of a study, and makes multiple-choice questions open-ended.

Start at `read.py`. The `Problem` record is in `traces/problem.py`.
"""
