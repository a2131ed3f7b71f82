"""Jagged tensors to and from other libraries' ragged arrays."""
