from dokima.core.batches import batches_of


def test_a_batch_ends_at_its_size_or_its_count_and_nothing_is_lost():
    texts = ["aaaaa", "b", "ccc", "d", "e", "f", "g"]
    assert list(batches_of(texts, len, 4, 3)) == [["aaaaa"], ["b", "ccc"], ["d", "e", "f"], ["g"]]
    assert list(batches_of([], len, 4)) == []


def test_a_full_batch_does_not_wait_for_the_next_item():
    texts = iter(["aaaa", "b"])
    assert next(batches_of(texts, len, 4)) == ["aaaa"]
    assert list(texts) == ["b"]
