"""The `bundle` and `doctor` commands, which prepare a run on a machine with no network."""
