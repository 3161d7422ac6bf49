"""The device that the kernels' tests run on. With `cuda` they fail if there is no GPU."""

import os

DEVICE = os.environ.get("SKETCHTEX_TEST_DEVICE", "cpu")
