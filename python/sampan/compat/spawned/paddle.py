"""Imported as `paddle` by a spawned child, which has no finder yet. It installs one, and steps aside."""

import importlib
import sys

from sampan.compat import install

del sys.modules["paddle"]
install()
importlib.import_module("paddle")
