"""What predictions must pass before anything is fitted to them. training.py lists it all."""
