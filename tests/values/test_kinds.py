from ipaddress import ip_address, ip_interface, ip_network

import pytest

from great_ai.values.kinds import Kind, kind_of


@pytest.mark.parametrize("parse", [ip_address, ip_interface, ip_network])
@pytest.mark.parametrize("text", ["127.0.0.1", "::1"])
def test_every_class_of_ip_address_is_textual(parse, text):
    assert kind_of(type(parse(text))) is Kind.TEXTUAL
