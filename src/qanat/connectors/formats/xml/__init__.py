"""XML files, whose rows are elements."""
