"""Adversarial examples (thesis chapter 17). Only `methods` and `smoothing` need torch."""
