"""A study: target models by prompt styles by shot counts, from problems to statistics."""
