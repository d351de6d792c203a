"""Timing: interleaved trials, the engines that run them, and probes of the machine."""
