"""What an ensemble is: the protocols of methods and combiners, and the stored record."""
