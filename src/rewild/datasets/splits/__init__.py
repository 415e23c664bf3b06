"""Assignment of subjects to the train, validation and test splits."""
