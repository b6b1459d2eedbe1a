"""A one-node Ray on this host, on loopback, that cannot be left behind."""
