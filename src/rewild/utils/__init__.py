"""Array types, hashing, seeds, threading, progress logging and size limits."""
