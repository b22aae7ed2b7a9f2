"""Runs `analyze` and `study` as Slurm jobs."""
