"""The lazy exports of `cogwire.factors`."""

from cogwire import factors


def test_package_resolves_every_export():
    assert [name for name in factors.__all__ if not hasattr(factors, name)] == []


def test_unknown_name_raises_attribute_error():
    assert not hasattr(factors, "no_such_name")
