"""The objectives, written apart from the engine's and the reference's."""
