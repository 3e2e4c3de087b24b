"""Methods that keep a posterior over the user."""
