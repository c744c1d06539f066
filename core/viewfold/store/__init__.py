"""The library on disk: the catalogue of what is there and what the user made, and derived data beside it."""
