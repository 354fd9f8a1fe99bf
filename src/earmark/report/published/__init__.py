"""The benchmarks' published figures, and the user's runs among them."""
