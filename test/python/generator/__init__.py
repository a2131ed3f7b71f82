"""Random valid programs over the whole dialect, checked against NumPy in every pipeline."""
