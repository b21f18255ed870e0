"""What an audit is given: a model, its data, its parameters and its dialect, all validated."""
