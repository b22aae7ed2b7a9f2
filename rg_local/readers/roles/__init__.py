"""Decides, from a sample of a file's rows, which field holds what. Read `choose` first."""
