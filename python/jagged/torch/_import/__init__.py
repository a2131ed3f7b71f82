"""Brings PyTorch's own programs into the dialect: for `import_program` and `torch.compile`."""
