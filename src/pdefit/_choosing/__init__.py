"""Choosing between equations: the evidence for each, and the terms that the readings support."""
