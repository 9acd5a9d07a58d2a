import numpy as np
import pytest

from transmodal.files import read_text
from transmodal.shards import Shards


@pytest.mark.parametrize(
    ("text", "code_page"),
    [
        ("Temp (°F),EC µS/cm", "cp1252"),
        ("Tuë Dövô-Naçrôbé", "cp1252"),
        ("Leitfähigkeit;Trübung", "cp1252"),
        ("수온(℃),총인", "cp949"),
        ("똠방각하 안녕하세요", "cp949"),
    ],
)
def test_text_is_read_as_it_was_written(tmp_path, text, code_page):
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16"):
        for whole in (text, text + "\n2024-01-01,7.1" * 40):
            (tmp_path / "a").write_text(whole, encoding)
            assert read_text(tmp_path / "a") == whole


def test_shards_keep_a_transposed_array(tmp_path):
    array = np.arange(6).reshape(2, 3).T
    Shards(tmp_path).fill(1, lambda _: [{"a": array}], "")
    assert np.array_equal(Shards(tmp_path).get("a", 0), array)
