"""Loading, and the fast paths that need more than torch."""
