"""Records, blueprint, errors and evidence: the types that every layer shares."""
