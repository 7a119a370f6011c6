"""Davidson and Ravi's descriptors in words: by themselves, or as a section of an audit."""
