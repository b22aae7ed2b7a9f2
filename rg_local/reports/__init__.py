"""Writes the HTML report. Python packs the data, and the scripts in page/ show it.

Read `report` first.
"""
