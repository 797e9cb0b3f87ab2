"""Predictions as the rows of a table, joined to the input's other columns."""
