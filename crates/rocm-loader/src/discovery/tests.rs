//! Searches of prefixes laid out in a temporary folder.
