"""Tables, archives and the hub."""
