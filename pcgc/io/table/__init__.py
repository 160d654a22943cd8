"""Text tables with a row for each point: XYZ, PTS, CSV, TXT and the like."""
