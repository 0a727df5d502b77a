"""How well predictions do, and how sure a difference is."""
