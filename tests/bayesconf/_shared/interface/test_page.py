from urllib.parse import quote, quote_plus

import pytest

from bayesconf._shared.interface.page import id_finder


@pytest.mark.parametrize("name", ["ann.lee@example.org", "Zoë Müller", "worker77"])
@pytest.mark.parametrize("encode", [str, quote, quote_plus])
def test_an_id_is_found_in_a_url_however_that_is_encoded(name, encode):
    url = f"https://example.org/?d=uploads%2F{encode(name)}%2F1.png"
    assert id_finder([name]).sub("…", url) == "https://example.org/?d=uploads%2F…%2F1.png"
    assert not id_finder([name]).search(f"x{encode(name)}")
