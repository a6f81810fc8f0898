"""The sweep, the gates and the export."""
