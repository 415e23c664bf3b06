from pathlib import Path

import pytest

from rewild.discovery.subjects import infer_subjects


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("treadmill/rex/walk1 overground/rex/walk1 stairs/rex/walk1", "rex rex rex"),
        ("treadmill/rex/01 overground/rex/01 stairs/ada/01", "rex rex ada"),
        ("rex/treadmill/01 rex/stairs/01 ada/stairs/01", "rex rex ada"),
        (
            "Patients/Ann/Session1/walk Patients/Ann/Session2/walk Patients/Bo/Session1/walk",
            "ann ann bo",
        ),
        ("Patients/AnnLee/2024-01-05/tug Patients/BoLee/2024-01-05/tug", "ann_lee bo_lee"),
        ("Clinic/Patients/017/V1/tug Clinic/Patients/018/V1/tug", "017 018"),
        ("Patients/pre/Ann/tug Patients/post/Ann/tug Patients/pre/Bo/tug", "ann ann bo"),
        ("sand/sub-01/beg grass/sub-01/beg sand/sub-02/beg", "sub1 sub1 sub2"),
        ("2024-01-05/rex_walk1 2024-02-09/Rex_trot2 2024-02-09/ada_walk1", "rex rex ada"),
        ("rex/rex_walk1 ada/ada_walk1", "rex ada"),
        ("P01/walk1 P02/walk1", "p1 p2"),
        ("sand/rex/walk1 grass/rex/walk1", None),
        ("sand/rex/walk1 grass/rex/walk1 sand/ada/walk1", None),
        ("treadmill/rex/walk1 sand/rex/walk1", None),
        ("Dogs/sand/rex/walk1 Dogs/grass/rex/walk1", None),
        ("Patients/knee/Ann/walk Patients/knee/Bo/walk", None),
        ("Patients/ann_a/walk Patients/ann_b/walk", None),
        ("rex/S1/walk ada/S1/walk rex/S2/walk", None),
        ("rex/beg rex/fetch", None),
        ("rex_beg_trial1 rex_fetch_trial1", None),
        ("rex1/walk rex2/walk", None),
        ("beg fetch", None),
        ("treadmill/walk1 sand/walk1 grass/walk1", None),
    ],
)
def test_infer_subjects_accepts_only_unambiguous_layouts(paths, expected):
    paths = [Path(f"{path}.c3d") for path in paths.split()]

    inferred = infer_subjects(paths)

    subjects = [inferred.subjects[path] for path in paths]
    assert subjects == (expected.split() if expected else ["unknown"] * len(paths))
    assert (inferred.alternatives is None) == bool(expected)
