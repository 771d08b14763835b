"""Model cards, publishing and the demo."""
