# The part of `_core` that csrc/python/saliency.cpp binds.
