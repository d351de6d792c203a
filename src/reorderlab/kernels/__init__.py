"""The graph kernels. Each file has one kernel's entry point, then its steps, then its checker."""
