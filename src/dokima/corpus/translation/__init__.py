"""Translation: a frozen cache that builds read, and the back ends that fill it."""
