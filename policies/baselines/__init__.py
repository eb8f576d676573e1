"""The controllers that the paper compares itself with."""
