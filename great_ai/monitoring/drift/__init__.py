"""Drift: whether recent calls still look like a reference. Begin with `measure`.

Which examples are compared: `examples`, `training`, `repeats`.
What is read from each: `features`, `images`, `outputs`; and as what: `selection`, `kinds`,
`identifiers`.
How one feature is compared: `comparison`, with a module for each kind in `checks`,
and the p-values in `significance`.
What is made of it: `verdicts`, `history`, `results`.
"""
