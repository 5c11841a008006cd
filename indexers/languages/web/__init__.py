"""The languages of web pages, and the files that mix them."""
