"""Scripted experiments: a test decides each fault and each delivery that matters to it."""
