import re
from pathlib import Path

import pytest
import yaml

from rewild.config import Settings, flatten_settings, load_settings
from rewild.errors import InputError

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("preset", ["light", "full", "paper"])
def test_config_yaml_lists_every_setting_and_overrules_no_preset(preset):
    config = yaml.safe_load((ROOT / "config.yaml").read_text())

    assert load_settings(config | {"preset": preset}) == load_settings({"preset": preset})
    assert config.keys() == Settings.model_fields.keys()
    for name, section in Settings().model_dump().items():
        assert not isinstance(section, dict) or config[name].keys() == section.keys()


def test_a_method_can_be_set_alone():
    permissive = load_settings({"preset": "full", "inpaint": {"method": "patch_net"}})
    with_photos = load_settings({"preset": "full", "background": {"photos": "mine"}})

    assert (permissive.inpaint.method, permissive.matte.method) == ("patch_net", "vitmatte_tiles")
    assert with_photos.background.method == "photos"
    assert load_settings({"segment": {"method": "sam"}}).segment.model == "facebook/sam-vit-base"


def test_the_settings_page_lists_every_setting_with_its_default():
    page = (ROOT / "workflow_docs/settings.md").read_text()

    page, shared = page.split("`pose` and `finetune` both have these")
    listed = re.findall(r"^\| `([\w.]+)` \| `(.*?)` \|", page, re.MULTILINE)
    for key, pose, finetune in re.findall(
        r"^\| `(\w+)` \| `(.*?)` \| `(.*?)`", shared, re.MULTILINE
    ):
        listed += [(f"pose.{key}", pose), (f"finetune.{key}", finetune)]

    assert {key: yaml.safe_load(value) for key, value in listed} == dict(
        flatten_settings(Settings())
    )


def test_values_typed_on_the_command_line_arrive_as_text():
    config = {"results": 2027, "markers": {"diameter_mm": "9.5"}, "background": {"photos": "null"}}

    settings = load_settings(config)

    assert (settings.results, settings.markers.diameter_mm) == ("2027", 9.5)
    assert settings.background.photos is None


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"capture": "a.csv"}, 'Did you mean "captures"?'),
        ({"markers": {"diameter": 9}}, 'Did you mean "markers.diameter_mm"?'),
        ({"backgrounds": {"photos": "x"}}, 'Did you mean "background"?'),
        ({"markers.diameter_mm": 9}, 'Did you mean "markers: {diameter_mm: ...}"?'),
        ({"markers": 14}, "such as markers.diameter_mm"),
        ({"markers": {"diameter_mm": 0.014}}, '"markers.diameter_mm" is 0.014'),
        ({"weights": {"pose": {"hourglass": "a.pth"}}}, "the hourglass has no backbone"),
        ({"matte": {"method": "vitmate"}}, 'should be one of "band", "vitmatte_tiles"'),
        ({"finetune": {"batch": 1}}, '"finetune.batch" is 1'),
        ({"output": {"image_format": "gif"}}, "'jpg' or 'png'"),
    ],
)
def test_a_wrong_setting_says_what_is_right(config, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_settings(config)
