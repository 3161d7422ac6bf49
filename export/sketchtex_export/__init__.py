"""PyTorch models, training and ONNX export for sketchtex."""
