"""Data in, Altair layout and its tables out."""
