"""MinHash, the exact join and the splitter."""
