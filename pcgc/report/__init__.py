"""Rate-distortion reports: sweep settings over clouds, beside other codecs, into tables, plots and a page."""
