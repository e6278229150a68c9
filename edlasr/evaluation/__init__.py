"""Word error rates, significance, speech quality, and the forms of tables and plots."""
