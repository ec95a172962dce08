"""Verdicts in near-linear time, for the histories that allow one."""
