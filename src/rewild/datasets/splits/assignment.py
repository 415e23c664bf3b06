"""Assigns subjects to splits, stratified by breed."""

from collections import Counter

from rewild.utils.seeds import derive_seed


def assign_splits(
    breeds: dict[str, str], fixed_splits: dict[str, str], fractions: dict[str, float]
) -> dict[str, str]:
    """Return a split for each subject in `breeds`. Those in `fixed_splits` keep theirs.

    Each new subject goes to the split with the largest deficit against `fractions`, summed over
    the subject's breed (weighted twice) and the whole study.
    """
    splits = {subject: fixed_splits[subject] for subject in breeds if subject in fixed_splits}
    overall_counts = Counter(splits.values())
    counts_by_breed: dict[str, Counter[str]] = {name: Counter() for name in breeds.values()}
    for subject, split in splits.items():
        counts_by_breed[breeds[subject]][split] += 1

    def compute_priority(split: str, breed_counts: Counter[str]) -> tuple[bool, float]:
        overall_deficit, breed_deficit = (
            fractions[split] * (counts.total() + 1) - counts[split]
            for counts in (overall_counts, breed_counts)
        )
        # Even a study of three subjects gets one test and one validation subject.
        return overall_counts[split] == 0, overall_deficit + 2 * breed_deficit

    enabled_splits = [split for split in fractions if fractions[split] > 0]
    for subject in sorted(
        breeds.keys() - splits.keys(), key=lambda name: (breeds[name], derive_seed(name))
    ):
        breed_counts = counts_by_breed[breeds[subject]]
        splits[subject] = split = max(
            enabled_splits, key=lambda split: compute_priority(split, breed_counts)
        )
        overall_counts[split] += 1
        breed_counts[split] += 1
    return splits
