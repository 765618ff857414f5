"""`bancada view`: the run store and the review queue, served on loopback."""
