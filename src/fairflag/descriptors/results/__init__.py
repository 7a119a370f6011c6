"""What the descriptor tests return: frozen figures, with no searching in them."""
