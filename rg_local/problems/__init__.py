"""Reads the problems of a study, and makes multiple-choice questions open-ended.

Read `record` first, then `read`.
"""
