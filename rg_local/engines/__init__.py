"""Runs language models behind one interface: vLLM in process, vLLM servers and transformers.

Read `base` first, for the `Engine` protocol, then `choose`, which opens the right engine.
"""
