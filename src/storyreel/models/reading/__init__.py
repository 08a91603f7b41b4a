"""Finds lines of text in a picture, and reads them."""
