"""Fits and cross-validates the learned judges. Only `scripts/fit-judges` uses this."""
