"""Judges of histories and of what nodes observed."""
