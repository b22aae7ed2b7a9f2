"""Says in plain words what the numbers support, and what to distrust."""
