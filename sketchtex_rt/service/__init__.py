"""The search service: an HTTP API and a drawing page over one `Index`."""
