"""Tables of other shapes, made into a row an answer: a column a question, or lists in cells."""
