"""What runs in the resident search worker."""
