"""Runs `analyze` and `study` as Slurm jobs.

Read `chain` first, which plans the jobs. `submission` submits them, and `task` runs on a node.
"""
