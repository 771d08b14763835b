"""Scores as the shared tasks define them."""
