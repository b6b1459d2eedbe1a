"""`corpusmill forget`. It works on published data sets, so it needs no cluster, and the input may be gone."""
