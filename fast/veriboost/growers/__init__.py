"""Growing one tree: the room it needs, and the jobs that each tree method runs."""
