"""Runs an exported policy on a robot, with NumPy and ONNX Runtime alone."""
