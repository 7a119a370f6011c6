"""Results for people to read. One `Report` of each is laid out as text, a page and a workbook.

Nothing is imported here, so that printing a result loads neither Matplotlib nor Jinja.
"""
