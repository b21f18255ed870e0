"""Does a model follow from its data?"""
