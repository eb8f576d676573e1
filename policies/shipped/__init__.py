"""The trained policies that come with visloco."""
