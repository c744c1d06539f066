"""Turning descriptors into what is compared: whitening, vocabularies and the inverted file."""
