"""Change data capture: a snapshot of some tables, and then their database's log."""
