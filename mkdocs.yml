site_name: gabriq
site_description: Exact Gabriel graphs in any dimension, and label quality scores built on them
theme:
  name: readthedocs
nav:
  - index.md
  - tutorial.md
  - Guides: [audit.md, preparation.md, review.md, graph.md, files.md, plots.md, estimators.md, recipes.md, experiments.md, scale.md, dask.md]
  - Reference: [definitions.md, api.md, commands.md, limits.md]
  - Background: [method.md, accuracy.md, algorithms.md, performance.md, papers.md, contributing.md]
markdown_extensions:
  - mkdocs-click
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            heading_level: 3
            separate_signature: true
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
