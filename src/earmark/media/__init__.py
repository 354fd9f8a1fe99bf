"""Probe, decode, resample, cut and encode."""
