"""Judging a model and its data."""
