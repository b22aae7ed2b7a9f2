"""All that is computed for each trace, as stages. Start at `table.py`, which lists them."""
