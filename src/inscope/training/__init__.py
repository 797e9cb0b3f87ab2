"""From examples to a model. `pipeline.py` is the place to start."""
