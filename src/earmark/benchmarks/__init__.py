"""One declaration per benchmark."""
