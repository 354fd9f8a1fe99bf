"""Pure functions from replies to numbers."""
