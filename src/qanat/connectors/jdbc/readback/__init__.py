"""A Jdbc sink's side of verifying: its targets read back, and mended."""
