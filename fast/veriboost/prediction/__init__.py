"""Predicting with finished trees."""
