"""Learning from a few tags, and from none. Only `heads` and `metric` need torch."""
