import subprocess
import sys

from browsing import serving
from sketchtex_rt import Index
from sketchtex_rt.service.app import service_app

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_spec(own_library, tmp_path):
    options = f"--checks {CHECKS} --phases examples,fuzzing --max-examples 10 --seed 1".split()
    with Index.open(own_library) as index, serving(service_app(index)) as url:
        line = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
        ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout
