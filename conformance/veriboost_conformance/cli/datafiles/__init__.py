"""Read the data file that a command names.

`loading` is the entry. `tables` reads a file's cells, `cells` gives them types, `columns` gives
each column its role, and `names` matches names between the file, the options and the model.
`port_files` has the rows that go to a port, and the answers that come back.
"""
