"""Orderings. Each maps a graph to `order`, where `order[i]` is the vertex that gets id i."""
