"""All SQL. Each module is a set of functions over one `Store`, named after the table that it keeps."""
