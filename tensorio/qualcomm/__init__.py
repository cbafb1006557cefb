"""Qualcomm's SNPE and QNN."""
