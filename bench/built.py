"""`python -m bench.built BUILD MODULE ...` runs a module on the extension in a CMake build folder,
or at a given path, rather than on the installed one."""

import importlib.util
import runpy
import sys
from pathlib import Path

_, place, module, *arguments = sys.argv
file = Path(place) if Path(place).is_file() else next(Path(place, "sketchtex_rt").glob("_core*"))
spec = importlib.util.spec_from_file_location("sketchtex_rt._core", file)
assert spec is not None and spec.loader is not None
sys.modules[spec.name] = core = importlib.util.module_from_spec(spec)
spec.loader.exec_module(core)
sys.argv = [module, *arguments]
runpy.run_module(module, run_name="__main__", alter_sys=True)
