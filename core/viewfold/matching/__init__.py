"""From two sets of local features to the geometry that relates them."""
