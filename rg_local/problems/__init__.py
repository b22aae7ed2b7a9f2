"""The problems that a study asks: reading them, and taking away their options."""
