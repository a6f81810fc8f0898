"""The text in PDF and Word files, hidden text included."""
