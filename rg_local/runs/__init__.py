"""The run folder. `store.py` writes it, and `run.py` reads its results back."""
