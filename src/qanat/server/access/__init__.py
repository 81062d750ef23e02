"""Who calls, whether they may, and the record of what they did."""
