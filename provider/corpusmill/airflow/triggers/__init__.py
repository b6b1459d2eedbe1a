"""Private: what operators and sensors wait on."""
