"""Parsers, one kind of file each. They know nothing of configs or training."""
