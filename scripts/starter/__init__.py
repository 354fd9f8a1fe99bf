"""The questions of the `starter` benchmark, and the voice and signals that answer them."""
