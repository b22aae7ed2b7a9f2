"""The `bundle` and `doctor` commands, which prepare a run on a machine with no network.

Read `workload` first. It lists the models that a config uses, for both commands and for Slurm.
"""
