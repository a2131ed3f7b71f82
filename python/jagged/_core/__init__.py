"""Arrays, tensors, tracing and compiled calls. It knows no op of the package."""
