"""Both papers' results, computed again. Their quirks and published values stay here."""
