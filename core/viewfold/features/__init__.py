"""Local features: where they are, and what they look like."""
