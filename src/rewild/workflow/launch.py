"""`python launch.py -m MODULE ...` runs a stage in an environment that lacks rewild."""

import runpy
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    del sys.path[0]
    spec = spec_from_file_location("rewild", Path(__file__).parents[1] / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["rewild"] = package = module_from_spec(spec)
    spec.loader.exec_module(package)
    del sys.argv[:2]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
