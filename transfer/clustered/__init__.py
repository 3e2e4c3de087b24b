"""Transfer through representatives of clustered source users."""
