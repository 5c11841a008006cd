"""The worker process. It imports only numpy, ONNX Runtime and the standard library."""
