"""Making a model's entity extractor from the spans, lists and patterns of its data."""
