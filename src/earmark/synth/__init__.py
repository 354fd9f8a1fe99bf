"""Spoken test sets, made from text."""
