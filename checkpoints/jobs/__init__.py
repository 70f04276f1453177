"""The life of a background job."""
