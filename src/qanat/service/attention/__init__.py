"""What needs someone's attention, and why."""
