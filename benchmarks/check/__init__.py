"""Whether a method keeps the protocol's rules."""
