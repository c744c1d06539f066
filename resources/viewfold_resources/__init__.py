"""Files that the app ships: its theme and icon."""
