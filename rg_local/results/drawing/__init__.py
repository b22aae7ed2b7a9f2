"""Lays a graph out as a map, and draws it as a picture."""
