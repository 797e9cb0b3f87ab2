"""Making the ONNX graph that a model ships with. Needs no torch."""
