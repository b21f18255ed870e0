"""Pictures. matplotlib and graphviz are imported only to draw one."""
