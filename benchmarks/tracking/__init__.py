"""The committed results, and how a run is held to them."""
