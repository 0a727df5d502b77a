"""The members' predictions, read and checked, to fit on or to combine."""
