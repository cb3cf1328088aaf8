"""Converting what earlier releases stored, with a module for each stored format.

Each works on plain data, right after it has been read, so that no other code knows an old form.
"""
