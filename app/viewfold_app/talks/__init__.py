"""Talks: building tours, rehearsing them, and presenting them."""
