"""Robot bodies: sampling them, and describing them as links and joints."""
