"""Noticing that a step destroyed work, and saving that work as a transaction."""
