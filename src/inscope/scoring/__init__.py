"""Features, the scorers that read them, and calibration. NumPy only."""
