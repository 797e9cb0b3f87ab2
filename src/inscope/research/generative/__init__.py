"""Models that write the label. Each is an encoder to the rest of inscope: texts in, Features out."""
