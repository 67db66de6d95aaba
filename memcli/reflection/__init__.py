"""Reflection: the `cues` pass extracts states and lessons per session, and `reflect` derives insights from many."""
