"""Text input and output: decompression, tokenizing, number parsing, name tables, formatting."""
