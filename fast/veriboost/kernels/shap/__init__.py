"""Sharing a margin out among the features, for a block of rows at a time."""
