"""Every setting, declared once.

Keywords and their docstrings, options, the settings file and the manual's reference are all made
from these declarations. Nothing here loads a numerical library.
"""
