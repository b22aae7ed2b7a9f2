"""Asks the model that wrote a trace: what it would answer now, and whether it can still succeed.

A probe cuts the thinking, closes it and forces a short answer (`forcing.py`). A rollout lets the
model go on from the start of a step to its own end (`rollouts.py`).
"""
