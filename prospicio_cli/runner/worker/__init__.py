"""What runs inside the processes that fit members."""
