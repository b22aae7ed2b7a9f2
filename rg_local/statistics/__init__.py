"""From a run's metrics to tables, tests and figures."""
