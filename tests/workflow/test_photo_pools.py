import shutil

import cv2
import numpy as np
import pytest

from rewild.errors import InputError
from rewild.io.file_digests import DigestCache
from rewild.io.images import read_image, write_image
from rewild.workflow import photo_pools
from rewild.workflow.photo_pools import PhotoPools

SPLITS = ("train", "val", "test")


def write_photos(directory, seeds):
    for seed in seeds:
        blocks = np.random.default_rng(seed).integers(0, 255, (4, 6, 3), np.uint8)
        write_image(directory / f"{seed}.png", cv2.resize(blocks, (240, 160)))


def list_pools(directory, splits=SPLITS, cache=None):
    pools = PhotoPools(directory, splits, DigestCache(cache))
    return [set(pools.select_photos(split, "walk", 0, 100)) for split in splits]


@pytest.mark.parametrize(
    ("photo_count", "splits"),
    [
        *((photo_count, SPLITS) for photo_count in (3, 4, 5, 6, 12)),
        *((photo_count, [split]) for photo_count in (1, 3) for split in SPLITS),
        (2, ["train", "test"]),
        (3, ["val", "test"]),
    ],
)
def test_splits_partition_the_photos(tmp_path, photo_count, splits):
    write_photos(tmp_path, range(photo_count))
    (tmp_path / "._0.png").write_text("macOS metadata")

    pools = list_pools(tmp_path, splits)

    assert all(pools)
    assert sum(map(len, pools)) == len(set.union(*pools)) == photo_count


def test_copied_resized_and_mirrored_photos_count_once(tmp_path):
    write_photos(tmp_path, [0])
    image = read_image(tmp_path / "0.png")
    shutil.copy(tmp_path / "0.png", tmp_path / "copy.png")
    write_image(tmp_path / "small.jpg", cv2.resize(image, (120, 80)), jpeg_quality=60)
    write_image(tmp_path / "mirrored.png", image[:, ::-1])

    with pytest.raises(InputError, match=r"1 distinct photo .*\(train, test\).* at least 1 more"):
        list_pools(tmp_path, ["train", "test"])


def test_adding_copies_moves_no_photo(tmp_path):
    write_photos(tmp_path, range(8))
    before = list_pools(tmp_path)
    for seed in range(8):
        write_image(tmp_path / f"{seed}.png copy.jpg", read_image(tmp_path / f"{seed}.png"))

    assert list_pools(tmp_path) == [pool | {f"{name} copy.jpg" for name in pool} for pool in before]


def test_new_photo_changes_only_the_sequences_that_select_it(tmp_path):
    def select_photos():
        pools = PhotoPools(tmp_path, ["train"], DigestCache())
        return [pools.select_photos("train", str(index), 0, 1)[0] for index in range(30)]

    write_photos(tmp_path, [1, 2])
    before = select_photos()
    write_photos(tmp_path, [0])

    assert set(before) == {"1.png", "2.png"}
    assert {new for old, new in zip(before, select_photos(), strict=True) if new != old} == {
        "0.png"
    }


def test_sequence_repeats_no_photo_while_its_pool_has_more(tmp_path):
    write_photos(tmp_path, range(12))

    assert (
        len(set(PhotoPools(tmp_path, SPLITS, DigestCache()).select_photos("train", "a", 0, 4))) == 4
    )


def test_corrupt_photo_is_left_to_the_rows_that_select_it(tmp_path):
    write_photos(tmp_path, [0, 1])
    (tmp_path / "1.png").write_bytes((tmp_path / "1.png").read_bytes()[:200])
    (tmp_path / "empty.jpg").touch()

    assert list_pools(tmp_path, ["train"]) == [{"0.png", "1.png", "empty.jpg"}]


def test_only_new_photos_are_decoded(tmp_path, monkeypatch):
    write_photos(tmp_path, range(3))
    list_pools(tmp_path, cache=tmp_path / "cache")
    decoded, open_image = [], photo_pools.Image.open
    monkeypatch.setattr(
        photo_pools.Image, "open", lambda p: decoded.append(p.name) or open_image(p)
    )

    write_photos(tmp_path, [3])
    list_pools(tmp_path, cache=tmp_path / "cache")

    assert decoded == ["3.png"]
