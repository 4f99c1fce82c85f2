"""The one ranker: BM25 over stems and CJK n-grams, cosine over vectors, and their fusion."""
