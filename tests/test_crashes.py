import subprocess
import sys

import pytest

import crashes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's processes and mounts")


def test_an_index_survives_kills():
    assert {job for job, _ in crashes.kill(12)} == set(crashes.JOBS)


def test_an_index_survives_a_full_disk(tmp_path):
    """The disk is a small one in memory, which only this process can see."""
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && "$@"', tmp_path]
    if subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    command = [*mount, sys.executable, crashes.__file__, "fill", "6", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert all(f"'{job}': 1" in run.stdout for job in crashes.JOBS)
