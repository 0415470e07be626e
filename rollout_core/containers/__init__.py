"""Bytes to rows, knowing nothing of any trainer."""
