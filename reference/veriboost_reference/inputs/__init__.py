"""Checks on what the caller passes in. No part of the method is here."""
