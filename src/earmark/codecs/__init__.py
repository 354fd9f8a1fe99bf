"""One adapter per family of codec."""
