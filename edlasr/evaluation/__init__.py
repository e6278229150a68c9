"""Word error rates, significance, speech quality, and the reports made from them."""
