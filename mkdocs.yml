site_name: veriboost
site_dir: build/site
use_directory_urls: false  # so that the pages open as files
strict: true
validation:
  anchors: warn
  omitted_files: warn
exclude_docs: |
  *.py
  __pycache__/
nav:
  - Home: index.md
  - Checking models:
      - commands.md
      - data-files.md
      - reports.md
      - audit.md
      - causes.md
      - audit-bounds.md
      - diff.md
      - other-libraries.md
      - ports.md
      - suite.md
      - set-aside.md
      - ledger.md
  - The engine:
      - api.md
      - patch.md
      - api-names.md
      - api-differences.md
      - model-files.md
      - dask.md
      - dask-cluster.md
      - engine.md
      - benchmarks.md
  - upgrading.md
  - dialects.md
  - platforms.md
  - reference.md
  - architecture.md
  - glossary.md
  - Guide:
      - guide/README.md
      - guide/1-trees.md
      - guide/2-objective.md
      - guide/3-weight-and-gain.md
      - guide/4-finding-splits.md
      - guide/5-sampling-and-importance.md
      - guide/6-parameters.md
      - guide/7-relatives.md
      - guide/8-claims.md
      - guide/9-other-ways.md
      - guide/concepts.md
  - CONTRIBUTING.md
  - CHANGELOG.md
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
