"""Studies of indices, clusterings and representations, and the two papers."""
