"""From text to clauses, words and their stems."""
