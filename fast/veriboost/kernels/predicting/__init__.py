"""Walking finished trees."""
