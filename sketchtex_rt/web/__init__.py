"""What the search service and the study's pages share: an app that is safe by default."""
