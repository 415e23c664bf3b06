"""An object that reveals whether a checkpoint reader executes pickled code."""


class FileCreatingPickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")
