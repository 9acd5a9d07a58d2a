import os
import subprocess
import sys

import pytest

from tests.services import model_hub


@pytest.mark.parametrize("setting", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_first_download_works_with_a_timeout_of_years(setting, tmp_path):
    program = "from transmodal import hub; print(hub.download('lab/model', 'a.txt').read_text())"
    with model_hub(b"weights") as address:
        settings = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), setting: "1500000000"}
        environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"}
        printed = subprocess.check_output(
            [sys.executable, "-c", program], env=environment | settings
        )
    assert printed == b"weights\n"
