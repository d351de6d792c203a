"""The rule that finds a table's header, endpoints and weight, for text and for objects."""
