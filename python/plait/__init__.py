"""Plait: a tensor library with a model compiler inside."""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from plait._errors import CancelledError as CancelledError
from plait._errors import Error as Error
from plait._errors import UnsupportedError as UnsupportedError
from plait._info import NamespaceInfo as __array_namespace_info__  # noqa: F401
from plait._plait import *  # noqa: F403
from plait._plait import __version__ as __version__
from plait._plait import load_model as load_model
from plait._plait import set_threads as set_threads

__array_api_version__ = "2025.12"
newaxis = None
