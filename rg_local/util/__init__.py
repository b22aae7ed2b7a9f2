"""Small tools that know nothing of traces or graphs.

Read `errors` and `records` first, since nearly every other package uses them.
"""
