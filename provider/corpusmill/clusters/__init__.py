"""Private: the kinds of Ray cluster, behind one interface, and Ray's Jobs API."""
