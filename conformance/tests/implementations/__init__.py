"""Other people's boosters, as the suite might meet them: some right, most wrong."""
