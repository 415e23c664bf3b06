import re

import pytest

from rewild.errors import InputError
from rewild.stages.weights import model_store


def test_resolve_model_names_the_extra_of_a_missing_package(monkeypatch, tmp_path):
    monkeypatch.setattr(model_store, "find_spec", lambda _: None)

    with pytest.raises(InputError, match=re.escape("pip install '.[propainter]'")):
        model_store.resolve_model("propainter", "propainter", tmp_path)


def test_resolve_model_downloads_propainter_once_into_the_weights_directory(monkeypatch, tmp_path):
    from pytorchcv.models.common import model_store as releases

    fetched = []

    def fetch_model(name, directory):
        fetched.append(name)
        (tmp_path / directory).mkdir(exist_ok=True)
        (tmp_path / directory / f"{name}-0000-00000000.pth").write_text(name)

    monkeypatch.setattr(releases, "get_model_file", fetch_model)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)

    first, second = (model_store.resolve_model("propainter", "propainter", tmp_path) for _ in "12")

    assert first == second and first["kept"] == "propainter"
    assert fetched == ["raft_things", "propainter_rfc", "propainter"]
