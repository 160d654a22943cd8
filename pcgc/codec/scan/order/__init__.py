"""A chunk may be coded in another order than its file's. These methods give each record's number there."""
