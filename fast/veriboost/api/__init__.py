"""xgboost's Python API on top of the engine. Import its names from `veriboost` itself."""
