"""One adapter per back end."""
