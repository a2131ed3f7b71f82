"""The ops on dense, jagged and keyed tensors."""
