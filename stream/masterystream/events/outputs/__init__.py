"""What goes out: each event's schema, topic and builder, and views of a student."""
