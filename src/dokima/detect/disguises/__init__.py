"""One file for each kind of disguise. Each gives steps that undo it in a `Draft`."""
