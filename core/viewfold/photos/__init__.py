"""Finding, decoding and describing photo files. Nothing here writes to them."""
