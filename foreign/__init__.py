"""Other libraries' private parts, in one module for each library.

No other module touches them, and tests/test_foreign.py fails when a new version moves one.
"""
