"""Estimates support and contradiction between a trace's steps: the paper's Algorithm 2.

Read `sampling` first, then `votes`. `direct` reads probabilities from one token in place of
sampling, and `planning` and `windows` fit a long trace into the judge's context.
"""
