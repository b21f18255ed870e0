"""What all tree methods share: scores, the scan for the best split, and the order of growth."""
