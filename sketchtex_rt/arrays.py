"""Names for the array types that cross module borders."""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
