"""Training data, and the forms that growers read it in: cuts, bins and sorted columns."""
