import pytest

from rewild.captures.corrections import read_corrections
from rewild.errors import InputError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "is not JSON"),
        ('{"format_version": 2}', "at format_version"),
        ('{"sequences": [{"sequence": "a", "drop_frame": [1]}]}', r"at sequences\.0\.drop_frame"),
    ],
)
def test_read_corrections_names_invalid_file_and_cause(tmp_path, text, cause):
    (tmp_path / "corrections.json").write_text(text)

    with pytest.raises(InputError, match=rf"corrections\.json.*{cause}"):
        read_corrections(tmp_path / "corrections.json")
