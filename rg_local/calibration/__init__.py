"""How far a judge can be trusted: against labelled links, or against another judge.

Start at `calibrate.py`.
"""
