"""Model runtimes, the weights manifest and the models that several stages share."""
