"""The autoencoder's formula, settings and choice, none of which needs JAX."""
