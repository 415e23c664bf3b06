"""COCO's classes of people and animals."""

PERSON_AND_ANIMAL_CLASSES = frozenset(
    "person bird cat dog horse sheep cow elephant bear zebra giraffe".split()  # noqa: SIM905
)
