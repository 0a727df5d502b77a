"""The combiners that `auto` chooses among. All start from one mixture of the members."""
