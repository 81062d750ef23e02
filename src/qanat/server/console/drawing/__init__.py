"""The geometry of what pages draw, as pure functions."""
