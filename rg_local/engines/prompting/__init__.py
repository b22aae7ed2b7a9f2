"""Prompts an LLM under a grammar: templates, seeds, and fitting text into its context.

Read `session` first. Steps, edges, grading and question rewriting all ask through it.
"""
