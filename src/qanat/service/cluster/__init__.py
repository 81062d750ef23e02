"""What nodes need in order to work together, and what their operators ask of them."""
