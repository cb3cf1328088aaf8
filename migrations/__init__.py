"""How what earlier releases stored becomes today's form, in a module for each stored format.

Each works on plain data, right after it has been read, so that no other code knows an old form.
"""
