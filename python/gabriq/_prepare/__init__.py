"""From a raw table, texts or embeddings to points in which distance means something."""
