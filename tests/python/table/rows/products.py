from functools import partial

import numpy as np

from ..elements import NUMBERS
from ..row import Input, row

product = partial(row, types=NUMBERS, ulps=32)

for left, right in [("ac", "cm"), ("n1ac", "bcm"), ("c", "ncm"), ("nac", "c"), ("l", "l")]:
    product("matmul", np.matmul, Input(left), Input(right))
