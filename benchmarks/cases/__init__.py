"""One module for each kind of work. Its `measure` functions take a `Bench` and return an `Outcome`."""
