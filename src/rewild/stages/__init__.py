"""The pipeline stages, one package each. No stage imports another."""
