"""The scorers of models saved at format 1, which keep giving the verdicts that they gave."""
