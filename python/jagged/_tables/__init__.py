"""The tables from raw ids to slots, and their files."""
