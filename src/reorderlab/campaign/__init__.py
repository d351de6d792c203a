"""The stages that the workflow's rules run, and the state of a campaign on disk."""
