//! AMD GPU targets and code objects.
