"""The order of stages in each job, and nothing else."""
