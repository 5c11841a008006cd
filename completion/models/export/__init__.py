"""From a checkpoint to an ONNX graph with its weights."""
