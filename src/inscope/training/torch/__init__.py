"""Tuning an encoder with torch, and exporting it. Needs the `train` extra."""
