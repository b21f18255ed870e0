"""Reports as single HTML files, with no script and nothing to fetch."""
