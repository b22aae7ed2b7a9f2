"""Fits the learned judges and the behaviour model. Only the `scripts/fit-*` use this package."""
