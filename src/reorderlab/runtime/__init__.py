"""The JIT runtime: templates, their keys and cache, thread teams, intrinsics and primitives."""
