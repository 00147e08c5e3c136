"""Times Sampan and its peers side by side. docs/development.md describes the method."""
