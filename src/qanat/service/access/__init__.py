"""Callers, their tokens and roles, and the audit log, apart from any front end."""
