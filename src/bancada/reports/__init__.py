"""One file per format. They lay out what analysis concluded, and do no arithmetic of their own."""
