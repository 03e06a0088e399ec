"""How likely is each branch, how often does each block run, and why?"""

__version__ = "1.0.0"
