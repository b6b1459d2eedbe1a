"""Private: users' functions, containers and models, and the interface that our own annotators share with them."""
