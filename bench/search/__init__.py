"""Whether chat is shown the lines that answer a question, and how long the search takes."""
