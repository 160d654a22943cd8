"""Rate-distortion reports: code clouds at many settings, beside other codecs, into tables, plots and a page."""
