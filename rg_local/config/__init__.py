"""Settings, model specs, and what keeps a run offline."""
