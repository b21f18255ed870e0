"""From whatever a user holds to the checked arrays of a `Dataset`."""
