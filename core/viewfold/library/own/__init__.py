"""What users have brought of their own methods."""
