"""The command line: a thin layer over the Python API.

Read `main` first. Each subcommand is a module with `HELP`, `add_arguments` and `run`.
"""
