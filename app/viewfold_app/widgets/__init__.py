"""Parts that the views are built from."""
