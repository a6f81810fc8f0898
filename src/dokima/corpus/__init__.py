"""Sources, quotas, paraphrase, translation and planting."""
