"""Compiled loops over plain arrays. They trust their arguments: validation happens above."""
