"""Predicts the cheapest order for a kernel and reuse, from graph statistics and a calibration."""
