"""Pages served on this machine: the result viewer and the listening test."""
