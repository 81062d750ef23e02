"""Reads only what a cursor column shows to be new since the last run."""
