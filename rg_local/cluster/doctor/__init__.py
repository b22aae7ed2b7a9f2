"""Checks a machine and a config before GPU hours are spent. Read `doctor` first."""
