"""The manifest, the card and the report."""
