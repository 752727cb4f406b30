from hypothesis import strategies as st

_KEYS = st.sampled_from(["label", "labels", "value", "spans", "start", "end", "tag", "$type", "x"])

anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["B", "O", "1", "²"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)
