"""Find out why a model failed its checks."""
