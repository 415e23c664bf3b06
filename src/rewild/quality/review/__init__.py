"""The review page, on which users correct masks and drop frames."""
