"""Writes the IR that our ops carry in PyTorch's own ops, with a rule for each primitive."""
