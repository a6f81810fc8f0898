"""AUROC, intervals, thresholds and the probe."""
