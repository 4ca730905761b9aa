"""Checks of arrays, labels, options and neighbour lists."""
