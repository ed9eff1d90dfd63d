"""A class for each command that makes an image or an alignment. Options are checked only here."""
