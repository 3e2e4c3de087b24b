import math

import pytest

from dialogym import checks
from dialogym.errors import InputError


@pytest.mark.parametrize("value", [10**400, -(10**5000), math.inf, math.nan], ids=range(4))
def test_a_number_that_no_float_holds_is_refused_in_a_short_message(value):
    with pytest.raises(InputError, match=r"^rate must be a finite number; got .{3,80}$"):
        checks.number("rate", value)


def test_control_characters_are_spelled_out():
    assert checks.printable("café\x1b[2J\u202e\n") == "café\\x1b[2J\\u202e\n"
    assert checks.printable("a\nb", keep="") == "a\\nb"
