"""The run folder: writing it, reading it back, and summing it up."""
