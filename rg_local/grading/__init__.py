"""Grades a trace's final answer against its gold answer.

Read `grader` first. It extracts the answer, and tries `rules`, then algebra, then an LLM.
"""
