"""From the bytes of a PDF, LaTeX or text file to a paper."""
