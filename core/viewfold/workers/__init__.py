"""Processes that do the heavy or risky work, so that the caller cannot be frozen or crashed by it."""
