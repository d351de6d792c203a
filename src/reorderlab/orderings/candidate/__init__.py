"""The study's candidate ordering. `ordering.py` is the entry point; each step has a module."""
