"""From the user's files to trace records."""
