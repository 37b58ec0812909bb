"""How good is a flavour tagger, how sure is that number, and how does it move?"""

__version__ = "0.3.0"
