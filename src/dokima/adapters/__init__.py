"""Thin adapters for agent frameworks. Each module imports its framework, and no other module does."""
