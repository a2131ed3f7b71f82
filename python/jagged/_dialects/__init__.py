"""A builder for each op. The modules `*_ops` are generated from the dialects' definitions."""
