"""Turns a file's bytes into rows, with one module for each format. Read `detect` first."""
