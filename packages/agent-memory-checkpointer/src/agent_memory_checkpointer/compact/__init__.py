"""Rows that store each part of a state once."""
