"""Breadth-first search over the real code of any protocol."""
