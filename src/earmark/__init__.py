"""Earmark evaluates systems that listen."""
