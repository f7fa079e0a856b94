"""Runs frozen as cases, and cases replayed and graded in a scratch store."""
