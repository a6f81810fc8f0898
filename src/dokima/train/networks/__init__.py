"""What needs torch: the networks, their one trainer and their one exporter."""
