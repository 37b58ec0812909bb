import awkward as ak
import numpy as np
import pytest

from tagscan.features.reductions import at_largest, largest, ranked, share, summed

VALUES = ak.Array([[1.0, 4.0, 3.0], [], [-2.0]])


def test_an_empty_list_gives_zero_and_a_negative_value_stays():
    assert summed(VALUES).tolist() == [8, 0, -2]
    assert largest(VALUES).tolist() == [4, 0, -2]
    assert ranked(VALUES, 2).tolist() == [[4, 0, -2], [3, 0, 0]]
    assert at_largest(-VALUES, 10 * VALUES).tolist() == [10, 0, -20]
    assert share(VALUES[VALUES > 3], abs(VALUES)).tolist() == [0.5, 0, 0]


@pytest.mark.parametrize("count", [0, 3])
def test_lists_that_are_all_empty_or_absent_give_plain_zeros(count):
    none = VALUES[:count, :0]
    found = [summed(none), largest(none), at_largest(none, none), share(none, none)]
    for values in (*found, *ranked(none, 2)):
        np.testing.assert_array_equal(np.asarray(values), np.zeros(count), strict=True)
