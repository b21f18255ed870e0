"""Running one function on all the workers that hold a table, whatever it computes."""
