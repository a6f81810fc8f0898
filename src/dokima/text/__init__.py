"""Normalising, passages, languages and personal data."""
