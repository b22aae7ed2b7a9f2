"""The prompts and reply grammars of both algorithms, and the windows for long traces."""
