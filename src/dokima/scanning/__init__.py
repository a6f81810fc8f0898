"""Scanning in bulk: files, folders, JSON Lines and tables."""
