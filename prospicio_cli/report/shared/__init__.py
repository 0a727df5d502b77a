"""Text and wording that the terminal and the page have in common."""
