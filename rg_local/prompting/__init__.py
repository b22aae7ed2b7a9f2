"""Asking an engine: prompts, seeds, and making text fit its context."""
