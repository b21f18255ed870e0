"""Hold a model's stored numbers against the derived ones, and explain a failure."""
