"""Trainer scripts, one a model family."""
