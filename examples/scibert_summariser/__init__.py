"""Highlights of a paper for one aspect, from annotation to an explained summary."""
