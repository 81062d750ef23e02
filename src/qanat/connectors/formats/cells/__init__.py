"""Values to and from the text of a cell, for the formats that hold text."""
