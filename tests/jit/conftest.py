from jit_fixtures import cache_directory, poll_counters, reset_control, run_generic

__all__ = ["cache_directory", "poll_counters", "reset_control", "run_generic"]
