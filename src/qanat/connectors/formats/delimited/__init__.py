"""Text and CSV files."""
