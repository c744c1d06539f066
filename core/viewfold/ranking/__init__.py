"""Combining several opinions of what is similar into one order."""
