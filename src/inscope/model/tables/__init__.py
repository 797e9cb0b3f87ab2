"""Predictions as the rows of a table, beside the columns that their messages came with."""
