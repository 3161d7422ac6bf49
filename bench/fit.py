"""`sketchtex-train fit` on 1,200 photos, as a new process: from nothing, and again."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.workspace import Row, Workspace


def run(workspace: Workspace) -> Iterator[Row]:
    for name in ("alexnet", "default"):
        model = workspace.model(name)
        with tempfile.TemporaryDirectory() as scratch:
            # Only the time is kept: this folder holds test photos too.
            program = Path(sys.executable).with_name("sketchtex-train")
            options = [f"--model={model}", f"-o{scratch}/model"]
            command = [str(program), "fit", str(workspace.data / "textures"), *options]
            seconds = []
            for _ in range(2):
                start = time.perf_counter()
                subprocess.run(command, env=os.environ | {"SKETCHTEX_CACHE": scratch}, check=True)
                seconds.append(time.perf_counter() - start)
        yield {"case": f"fit from {name}", "first_s": seconds[0], "second_s": seconds[1]}
