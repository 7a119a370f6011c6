"""`fairflag app`: pages on which to make a study's plan, run it and read its report."""
