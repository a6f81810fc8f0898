"""Rules, windows, models and the fused detector."""
