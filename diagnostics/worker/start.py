"""The worker's entry point, run by path: it loads this folder as a package of a private name.

Putting rigcheck's own folder on `sys.path` instead would show its packages to the user's interpreter. The
working folder stays off the path too: a `copy.py` or `select.py` there is the user's program, not ours to run.
"""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    if sys.path and os.path.realpath(sys.path[0]) == os.path.realpath(folder):
        del sys.path[0]
    package = types.ModuleType("rigcheck_worker")
    package.__path__ = [folder]
    sys.modules[package.__name__] = package
    importlib.import_module("rigcheck_worker.serve").serve()
