site_name: veriboost
site_dir: build/site
use_directory_urls: false  # so that the pages open as files
strict: true
validation:
  anchors: warn
exclude_docs: |
  *.py
  __pycache__/
extra_css:
  - site.css
hooks:
  - docs/site_hooks.py
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, toc.integrate]
markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
      inline_syntax: []
  - pymdownx.superfences
  - toc:
      permalink: true
