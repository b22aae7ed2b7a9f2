"""Prompts an LLM under a grammar: templates, seeds, and fitting text into its context."""
