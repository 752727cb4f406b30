from great_ai import SqliteDriver


def stored_traces(**query):
    """What the default store of this folder holds, oldest first."""
    return SqliteDriver().query(**query)[0]
