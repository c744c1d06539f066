"""The pages of the window. A view holds no algorithm: it asks `Library` and draws the answer."""
