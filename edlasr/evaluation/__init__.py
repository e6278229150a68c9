"""Word error rates, significance, speech quality and the report."""
