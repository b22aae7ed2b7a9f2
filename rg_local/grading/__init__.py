"""From a trace's answer and its gold answer to a verdict."""
