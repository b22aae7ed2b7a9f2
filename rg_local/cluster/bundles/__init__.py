"""One folder with all that a machine with no network needs."""
