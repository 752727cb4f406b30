"""The smallest whole service: name an iris from four measurements."""
