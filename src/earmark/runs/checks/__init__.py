"""Faults in the data, and the bill, found before any request is made."""
