from pcgc.experiments.escaping import slug


def test_slugs_are_distinct_even_where_case_is_ignored():
    slugs = [slug(name) for name in ("a", "A", "a/b", "a-b", "..", "点", "\udcff", "x" * 300, "x" * 301)]
    assert len({found.casefold() for found in slugs}) == len(slugs)
    assert all(found.replace("-", "").isalnum() and found.isascii() and len(found) < 100 for found in slugs)
