"""From a trace's reasoning to its units."""
