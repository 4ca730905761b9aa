"""The graph, its scores, and the threads that compute them."""
