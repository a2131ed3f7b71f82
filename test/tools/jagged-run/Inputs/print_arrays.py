"""Prints .npy files as NumPy reads them."""

import sys

import numpy as np

for array in map(np.load, sys.argv[1:]):
    print(array.dtype, array.shape, array.tolist())
