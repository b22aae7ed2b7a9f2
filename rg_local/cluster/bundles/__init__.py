"""Builds a bundle: one folder with all that a machine with no network needs.

Read `bundle` first. `install` is the script that installs rg-local from it on that machine.
"""
