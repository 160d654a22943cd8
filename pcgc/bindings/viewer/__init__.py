"""`pcgc view`: a page that draws a scan, and the site and the server that carry it."""
