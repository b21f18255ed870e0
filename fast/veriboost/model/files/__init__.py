"""xgboost's model files: one document, encoded as JSON or as UBJSON.

In a document, a numpy array stands for a typed array and a list for a plain one. The trees, which
are nearly all of a file, may be held key by key, as `columns` describes.
"""
