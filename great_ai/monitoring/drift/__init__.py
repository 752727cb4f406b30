"""Drift: whether recent calls still look like a reference. Begin with `measure`.

Which examples are compared: `examples`, `training`, `repeats`.
What is read from each: `features`, `files`, `images`, `outputs`.
What is watched, and as what: `selection`, `kinds`, `identifiers`.
How one feature is compared: `comparison`, a module for each kind in `checks`, `significance`.
What is made of it: `verdicts`, `history`, `results`.
"""
