"""What `combine` reads and gives: members' predictions with no truth and no fit."""
