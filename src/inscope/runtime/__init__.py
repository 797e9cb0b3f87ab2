"""The shipped model: everything that runs in production, on ONNX Runtime and NumPy."""
