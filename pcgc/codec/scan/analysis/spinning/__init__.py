"""Finds a sweep's rotation and azimuths, for the methods QUICK_SPINNING and FULL_SPINNING."""
