"""Stands for `paddle.base.core`: programs, graphs and passes, to inspect and edit.

An object that stands for part of a program keeps the program alive, and raises once that part is removed.
"""
