"""What people read: HTML reports, Markdown cards and the sheet of findings."""
