"""JSON files: rows, and the events of Canal, Debezium and Maxwell."""
