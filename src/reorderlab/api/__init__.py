"""The functions that `reorderlab` exports, and their result types."""
