"""TOML recipes, each checked in full before any of its work is done."""
