"""Private: what runs a stage. It knows stages only by their declarations."""
