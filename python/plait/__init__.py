"""Plait: a tensor library with a model compiler inside."""

import sys

from plait._errors import Error as Error
from plait._plait import *  # noqa: F403
from plait._plait import __version__ as __version__
from plait._plait import image, nn
from plait._plait import load_model as load_model
from plait._plait import set_threads as set_threads

sys.modules["plait.image"] = image
sys.modules["plait.nn"] = nn
del sys
