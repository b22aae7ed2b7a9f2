"""A judge fitted on labelled links, with evidence from the text and from attention."""
