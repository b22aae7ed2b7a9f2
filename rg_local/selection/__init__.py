"""Chooses traces, cuts them and writes them. `pipeline/select.py` takes these steps in turn."""
