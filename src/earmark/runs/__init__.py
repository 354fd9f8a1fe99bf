"""The runner and the run store."""
