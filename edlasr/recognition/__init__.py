"""The recogniser that joins the front end, the word models and their adaptation."""
