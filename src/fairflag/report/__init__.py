"""Results for people to read. One summary of each is laid out as text, a page and plots.

Nothing is imported here, so that printing a result loads neither Matplotlib nor Jinja.
"""
