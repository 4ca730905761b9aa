"""Numbers as people write them, spellings and names."""
