"""What builds the manual and keeps its tables current."""
