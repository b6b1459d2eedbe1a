"""What the runtime costs: reruns, requests to an object store, very large inputs, and slow or lost nodes."""
