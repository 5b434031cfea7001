"""What surveys will see, how well they will constrain the model, and how far a prediction can range."""
