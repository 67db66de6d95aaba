"""The retrieval pipeline: query parsing, candidate retrieval, feature extraction, ranking and hit selection."""
