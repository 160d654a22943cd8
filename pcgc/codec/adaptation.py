import numpy as np


class Adapter:
    def __init__(self, model):
        self.sigmoid = model.sigmoid

    def code(self, octant, rows, logits, head, code):
        return code(rows, self.sigmoid[logits[rows].astype(np.int64) + 1023])
