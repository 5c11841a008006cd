"""Model files: finding, downloading, tokenising and converting them."""
