"""Members as the models file defines them."""
