"""The programs behind the Makefile: they pair, run, render and check the book, and write the course."""
