import pytest

from rewild.keypoints.names import (
    derive_keypoint_names,
    describe_unmatched_names,
    find_flip_pairs,
    find_name_indices,
    split_words,
)


def test_derive_keypoint_names_omits_unlabeled_and_ambiguous_markers():
    labels = ["Rex:toe", "*12", "", "*Unnamed_58", "knee", "knee", "Rex:hip", "Ann:hip"]

    assert derive_keypoint_names(labels, {}, []) == [
        "toe",
        "",
        "",
        "",
        "",
        "",
        "Rex:hip",
        "Ann:hip",
    ]


def test_derive_keypoint_names_ignores_prefix_and_case_in_settings():
    labels = ["Rex:LKNE", "Rex:hip", "Ann:hip", "Rex:Wand[1]", "*3"]

    names = derive_keypoint_names(labels, {"lkne": "l_knee", "*3": "tail"}, ["ann:*", "wand[1]"])

    assert names == ["l_knee", "hip", "", "", "tail"]


def test_describe_unmatched_names_lists_only_patterns_without_match():
    labels = ["Rex:LKNE", "Rex:hip", "Ann:hip"]

    assert '"LKEN"' in describe_unmatched_names(["LKEN", "lkne"], labels)
    assert describe_unmatched_names(["ann:*"], labels) == ""


def test_find_name_indices_ignores_order_and_case():
    assert find_name_indices(["TOE", "a", "A"], ["A", "toe", "a"]) == [2, 0, 1]


def test_split_words_keeps_accents():
    assert split_words("Zoë_LHip007.Émile") == ["zoë", "l", "hip", "7", "émile"]


@pytest.mark.parametrize(
    "pair",
    [
        "LTOE RTOE",
        "l_shdr r_shdr",
        "L.ASIS r.ASIS",
        "LeftHip RightHip",
        "paw_FL paw_FR",
        "HipL HipR",
        "L_heel R_Heel",
    ],
)
def test_find_flip_pairs_recognizes_naming_conventions(pair):
    left, right = pair.split()

    assert find_flip_pairs(["poll", right, "tail", "RBAK", "L5", left]) == [(5, 1)]
